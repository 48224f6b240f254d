"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich.progress

from perfsuite.report.output import console, note
from perfsuite.workflows.progress import Progress

_LOG_INTERVAL_S = 15


class ShownProgress(Progress):
    def note(self, message: str) -> None:
        note(message)

    @contextmanager
    def stage(self, title: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
        terminal = console(stderr=True)
        if not terminal.is_terminal:
            yield _LogLines(title, steps).advance
            return
        columns = (
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
        )
        # Redrawn seldom, since on the CPU it shares the cores with the kernel being timed.
        bar = rich.progress.Progress(
            *columns, console=terminal, transient=True, refresh_per_second=2
        )
        with bar:
            task = bar.add_task(title, total=steps)
            yield lambda: bar.advance(task)


class _LogLines:
    def __init__(self, title: str, steps: int | None) -> None:
        self._title = title
        self._total = "" if steps is None else f" of {steps}"
        self._done = 0
        self._last_line = time.monotonic()

    def advance(self) -> None:
        self._done += 1
        if time.monotonic() - self._last_line > _LOG_INTERVAL_S:
            self._last_line = time.monotonic()
            note(f"{self._title}: {self._done}{self._total}")
