"""Drives NVRTC or hiprtc in a process of its own."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from perfsuite.toolchain import rtc_child
from perfsuite.toolchain.compiler import MAIN_SOURCE, run_tool


@dataclass(frozen=True)
class RtcProcess:
    library: str
    environment: Mapping[str, str] = field(default_factory=dict)

    def version(self) -> str:
        return self._run("version").split()[-1]

    def compile(
        self, folder: Path, source: str, options: Sequence[str], expressions: Sequence[str] = ()
    ) -> tuple[bytes, list[str]]:
        """Gives the image, and the symbol of each expression."""
        request = {
            "source": source,
            "name": MAIN_SOURCE,
            "options": options,
            "expressions": expressions,
        }
        (folder / rtc_child.REQUEST).write_text(json.dumps(request))
        self._run("compile", folder)
        symbols = json.loads((folder / rtc_child.SYMBOLS).read_bytes())
        return (folder / rtc_child.IMAGE).read_bytes(), symbols

    def _run(self, task: str, folder: Path | None = None) -> str:
        # -P: our modules beside the script must not shadow those of the libraries.
        command = [sys.executable, "-P", rtc_child.__file__, self.library, task]
        return run_tool(command, folder, self.environment)
