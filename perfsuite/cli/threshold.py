"""`--threshold`, as a percentage or a fraction."""

import re
from typing import Annotated

import typer

from perfsuite.cli.options import find_repository
from perfsuite.errors import InputError
from perfsuite.model.options import DEFAULT_THRESHOLD

# Whoever types 0.5 more likely means half a percent than 50%, which would pass every slowdown.
_LARGEST_BARE_FRACTION = 0.25

Threshold = Annotated[
    str | None,
    typer.Option(
        metavar="2%", help="The least change that counts, as 2% or 0.02. Default: the settings'."
    ),
]


def parse_threshold(text: str | None) -> float | None:
    if text is None:
        return None
    if number := re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", text):
        value, is_percent = float(number[1]), bool(number[2])
        if value < 100 if is_percent else value <= _LARGEST_BARE_FRACTION:
            return value / 100 if is_percent else value
    raise InputError(
        f"--threshold: write {text!r} as a percentage under 100%, such as 0.5%, "
        f"or as a fraction of at most {_LARGEST_BARE_FRACTION}, such as 0.005."
    )


def threshold_or_setting(text: str | None) -> float:
    """For the commands that also work outside a repository."""
    from perfsuite.settings.project import read_settings

    if (given := parse_threshold(text)) is not None:
        return given
    repository = find_repository()
    return read_settings(repository.root).threshold if repository else DEFAULT_THRESHOLD
