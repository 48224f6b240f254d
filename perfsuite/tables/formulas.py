"""Keeps text from becoming a spreadsheet formula, in a way that reading can undo."""

import re

# A spreadsheet set to another separator also starts a cell after these characters.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
# Apostrophes that are already there get one more, so that `restore` is exact.
# A # starts a spreadsheet's error values, and our reader's comments.
_FORMULA_AHEAD = r"""(?=['" ]*[-=+@#\t\r\uff0b\uff0d\uff1d\uff20])"""
_NEEDS_GUARD = re.compile(_CELL_START + _FORMULA_AHEAD)
_GUARD = re.compile(f"{_CELL_START}'{_FORMULA_AHEAD}")


def neutralise(text: str) -> str:
    return _NEEDS_GUARD.sub("'", text)


def restore(text: str) -> str:
    return _GUARD.sub("", text) if "'" in text else text
