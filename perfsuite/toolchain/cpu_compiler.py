"""Builds a kernel as a module of the CPU runtime."""

import re
from dataclasses import dataclass
from pathlib import Path

from perfsuite.model.archs import CPU
from perfsuite.model.build import BuildSpec
from perfsuite.toolchain import host
from perfsuite.toolchain.amd_targets import (
    DEFAULT_LDS_BYTES,
    LDS_BYTES,
    predefined_macros,
    wave_size,
)
from perfsuite.toolchain.clang import KERNEL_OPTIONS, OUR_HEADERS, Clang
from perfsuite.toolchain.compiler import (
    MAIN_SOURCE,
    Compiled,
    CompileError,
    main_source,
    preprocessor_options,
)
from perfsuite.toolchain.cpu_assembly import complete_assembly
from perfsuite.toolchain.cpu_has_builtin import write_has_builtin
from perfsuite.toolchain.cpu_inline_asm import translate_inline_asm

HOST_OPTIONS = (
    "--target=x86_64-linux-gnu",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-stack-protector",
    "-fno-asynchronous-unwind-tables",
    "-fno-threadsafe-statics",
)
# Half a lane's stack (workgroup.cpp), and about what AMD GPUs allow a lane.
MAX_FRAME_BYTES = 256 * 1024
GPU_LIKE_OPTIONS = (
    "-ffp-contract=fast-honor-pragmas",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-Xclang",
    "-fconvergent-functions",  # a wave-wide operation must stay one place in the code
    "-fno-jump-tables",  # which cpu_sites.py does not follow
    f"-Wframe-larger-than={MAX_FRAME_BYTES}",
    "-Werror=frame-larger-than",
    "-Wno-unknown-attributes",
    "-Wno-ignored-attributes",
    "-Wno-pass-failed",
)
OLDER_STANDARD = re.compile(r"--?std=\w+\+\+(98|03|0x|1.)")  # than our headers need
KEEP_INLINE_ASM = "-fno-integrated-as"  # as text, since it is for a GPU and not for x86
GPU_ONLY_FLAGS = (
    "-amdgpu-",
    "--amdgpu-",
    "--offload-",
    "--gpu-",
    "-fgpu-",
    "-fno-gpu-",
    "-fhip-",
    "-fno-hip-",
    "-mcode-object-version",
    "-mcumode",
    "-mno-cumode",
    "-munsafe-fp-atomics",
    "-mwavefrontsize",
    "-mno-wavefrontsize",
)


@dataclass(frozen=True)
class CpuCompiler:
    clang: Clang
    arch: str  # `cpu`, or the AMD arch to emulate

    @property
    def identity(self) -> str:
        return f"cpu {self.clang.identity} {host.instruction_set()}"

    def version(self) -> str:
        return self.clang.version()

    def compile(self, spec: BuildSpec, folder: Path) -> Compiled:
        from perfsuite.toolchain.cpu_object import read_cpu_object

        headers = ["hip/hip_runtime.h", "perfsuite/cpu_entry.h"]
        if self.arch != CPU and (header := write_has_builtin(self.clang, self.arch, spec, folder)):
            headers.append(str(header))
        source = main_source(spec, *headers, entry_line="PERFSUITE_ENTRY({index}, &{entry})")
        (folder / MAIN_SOURCE).write_text(source, encoding="utf-8")
        self.clang.run(
            folder,
            *HOST_OPTIONS,
            f"-march={host.instruction_set()}",
            *KERNEL_OPTIONS,
            *GPU_LIKE_OPTIONS,
            *self._macros(spec),
            *(() if self.arch == CPU else (KEEP_INLINE_ASM,)),
            *preprocessor_options(spec),
            *OUR_HEADERS,
            *(f for f in _without_gpu_flags(spec.flags) if not OLDER_STANDARD.fullmatch(f)),
            *("-S", "-xc++", MAIN_SOURCE, "-o", "perfsuite.s"),
        )
        path = folder / "perfsuite.s"
        assembly = path.read_text("latin-1")
        if self.arch != CPU:
            assembly = translate_inline_asm(assembly)
        assembly, static_lds_bytes = complete_assembly(assembly, len(spec.entries))
        for entry, size_bytes in zip(spec.entries, static_lds_bytes, strict=True):
            if size_bytes > self._lds_limit_bytes:
                raise CompileError(
                    f"error: {entry} uses {size_bytes} bytes of LDS, "
                    f"and {self.arch} has {self._lds_limit_bytes}"
                )
        path.write_text(assembly, "latin-1")
        self.clang.run(folder, HOST_OPTIONS[0], "-c", "perfsuite.s", "-o", "perfsuite.o")
        self.clang.link_shared(folder, "-Bsymbolic", "perfsuite.o", "-o", "perfsuite.so")
        image = (folder / "perfsuite.so").read_bytes()
        return read_cpu_object(image, spec.entries, static_lds_bytes)

    @property
    def _lds_limit_bytes(self) -> int:
        return LDS_BYTES.get(self.arch, DEFAULT_LDS_BYTES)

    def _macros(self, spec: BuildSpec) -> list[str]:
        macros = [
            "PERFSUITE_CPU",
            f"PERFSUITE_WAVE_SIZE={wave_size(self.arch, spec.flags)}",
            f"PERFSUITE_LDS_BYTES={self._lds_limit_bytes}",
            "__HIPCC__",
            "__HIP_DEVICE_COMPILE__",
        ]
        if self.arch != CPU:
            macros += ["PERFSUITE_EMULATED", *predefined_macros(self.arch)]
        return [f"-D{macro}" for macro in macros]


def _without_gpu_flags(flags: tuple[str, ...]) -> list[str]:
    kept: list[str] = []
    for flag in flags:
        if not flag.removeprefix("-mllvm=").startswith(GPU_ONLY_FLAGS):
            kept.append(flag)
        elif kept[-1:] == ["-mllvm"]:
            kept.pop()
    return kept
