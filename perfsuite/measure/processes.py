"""Runs a user's command within a time limit, and leaves none of its processes behind."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Timer

from perfsuite.git.repository import environment_outside_git

_KEPT_OUTPUT_BYTES = 16 << 20


@dataclass(frozen=True)
class Finished:
    output: str  # both streams
    failure: str | None = None
    timed_out: bool = False


def run_command(words: Sequence[str], folder: Path, limit_s: float) -> Finished:
    # A file, since a child that outlives the command would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                words,
                cwd=folder,
                env=environment_outside_git() | {"PWD": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Finished("", f"could not start: {getattr(error, 'strerror', error)}")
        timed_out = _wait(process, limit_s)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _KEPT_OUTPUT_BYTES))
        text = output.read().decode(errors="replace")
    if timed_out:
        return Finished(text, f"did not finish within {limit_s:g} s", timed_out=True)
    if process.returncode < 0:
        return Finished(text, f"died: {signal.strsignal(-process.returncode)}")
    return Finished(
        text, f"exited with status {process.returncode}" if process.returncode else None
    )


def _wait(process: "subprocess.Popen[bytes]", limit_s: float) -> bool:
    """True if time ran out. `wait(timeout=)` would poll, on the cores being timed."""
    timed_out = False

    def kill_group() -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    def give_up() -> None:
        nonlocal timed_out
        timed_out = True
        kill_group()

    timer = Timer(limit_s, give_up)
    timer.start()
    try:
        process.wait()
    finally:
        timer.cancel()
        kill_group()
        process.wait()
    return timed_out
