"""How a workflow tells its caller that work is under way."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """This one is silent; `report.progress` draws."""

    def note(self, message: str) -> None:
        pass

    @contextmanager
    def stage(self, title: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
        """Yields the function to call after each step."""
        yield lambda: None
