"""Makes `__has_builtin` answer in an emulated build as it does for the GPU.

Otherwise a kernel would take its fallback on the CPU, and pass on code that the GPU never runs.
"""

import re
from pathlib import Path

from perfsuite.model.build import BuildSpec
from perfsuite.toolchain.clang import Clang

ASKED = re.compile(r"__has_builtin\s*\(\s*(\w+)|\b(__builtin_\w+)")


def write_has_builtin(clang: Clang, arch: str, spec: BuildSpec, folder: Path) -> Path | None:
    """The header to include before the source, if it asks at all."""
    text = "\n".join(content.decode("latin-1") for _, content in spec.files)
    if "__has_builtin" not in text:
        return None
    names = sorted({asked or mentioned for asked, mentioned in ASKED.findall(text)})
    questions, answers = folder / "perfsuite-builtins.cpp", folder / "perfsuite-builtins.h"
    questions.write_text("".join(f"{name} __has_builtin({name})\n" for name in names))
    target = ("--target=amdgcn-amd-amdhsa", f"-mcpu={arch}", "-nogpulib", "-nostdinc")
    clang.run(folder, *target, "-E", "-P", questions.name, "-o", answers.name)
    lines = [
        "#pragma clang system_header",
        "#undef __has_builtin",
        "#define __has_builtin(name) PERFSUITE_HAS_##name",
        *(f"#define PERFSUITE_HAS_{line}" for line in answers.read_text().splitlines() if line),
    ]
    answers.write_text("\n".join(lines) + "\n")
    return answers
