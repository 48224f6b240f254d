"""`perfsuite dashboard` as a process of its own."""

import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def dashboard(folder, *arguments):
    """The process, with the `url` that it printed."""
    command = [sys.executable, "-m", "perfsuite", "dashboard", "--port=0", *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        try:
            process.url = process.stdout.readline().removeprefix("Dashboard: ").strip()
            assert process.url.startswith("http://127.0.0.1:")
            yield process
        finally:
            process.kill()
