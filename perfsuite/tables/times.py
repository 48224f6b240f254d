"""A column of durations, with either decimal mark and in any unit."""

import math
import re
import unicodedata

from perfsuite.tables.spellings import DecimalMark
from perfsuite.tables.table import Column
from perfsuite.tables.units import to_us, unit_us


def _notation(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping} '\u2019][0-9]{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)")


_NOTATIONS = {DecimalMark.POINT: _notation(".", ","), DecimalMark.COMMA: _notation(",", ".")}
_AS_PYTHON = {
    DecimalMark.POINT: str.maketrans("", "", ", '\u2019"),
    DecimalMark.COMMA: str.maketrans(",", ".", ". '\u2019"),
}
_PARTS = re.compile(r"([-+0-9., '\u2019]{1,400})([eE][-+]?[0-9]{1,4})?( ?[^\W\d]*)")
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")


def times_us(column: Column, unit: str, chosen: DecimalMark | None = None) -> list[float]:
    """NaN where a cell holds no time. `unit` is the header's; a cell may bring its own.

    A cell such as 1,234 is read by `chosen`, else as the rest of its column is.
    """
    column_size_us = _column_unit_us(column, unit)
    values = dict.fromkeys(column.cells, math.nan)
    unclear: dict[str, tuple[str, float]] = {}
    marks_seen: set[DecimalMark | None] = set()
    for cell in values:
        parts = _PARTS.fullmatch(unicodedata.normalize("NFKC", cell).replace("\u2212", "-"))
        if parts is None:
            continue
        digits, exponent, own_unit = parts[1].strip(), parts[2] or "", parts[3]
        size_us = unit_us(own_unit) if own_unit else column_size_us
        if size_us is None and not own_unit:
            raise column.error(
                column.cells.index(cell),
                "has no unit. Name the column latency_us, or _ns, _ms, _s.",
            )
        marks = [mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(digits)]
        if size_us is None or not marks:
            continue
        if _EITHER_WAY.fullmatch(digits):
            if not exponent:
                unclear[cell] = digits, size_us
                continue
            marks = [_own_mark(digits)]
        marks_seen.add(marks[0] if len(marks) == 1 else None)
        values[cell] = to_us(float(digits.translate(_AS_PYTHON[marks[0]]) + exponent), size_us)
    if unclear:
        mark = chosen or _infer_mark(column, marks_seen, unclear)
        for cell, (digits, size_us) in unclear.items():
            values[cell] = to_us(float(digits.translate(_AS_PYTHON[mark])), size_us)
    return [values[cell] for cell in column.cells]


def _column_unit_us(column: Column, unit: str) -> float | None:
    if unit and column.unit and unit_us(unit) != unit_us(column.unit):
        raise column.table.header_error(
            f"column {column.title!r} is in {unit}, but the row below says {column.unit}. "
            "Correct one of them."
        )
    return unit_us(unit or column.unit)


def _own_mark(digits: str) -> DecimalMark:
    return DecimalMark.POINT if "." in digits else DecimalMark.COMMA


def _infer_mark(
    column: Column, seen: set[DecimalMark | None], unclear: dict[str, tuple[str, float]]
) -> DecimalMark:
    """`seen` holds the marks of the cells that read only one way, and None for whole numbers."""
    proven = [mark for mark in seen if mark]
    if len(proven) == 1:
        return proven[0]
    written = {_own_mark(digits) for digits, _ in unclear.values()}
    if not proven and len(written) == 1:
        (mark,) = written
        match column.table.separator, mark:
            case ",", DecimalMark.POINT:
                return mark
            # Beside whole numbers, as in 987 and 1,234, the mark may well separate thousands.
            case (";", DecimalMark.COMMA) | ("\t" | "|", DecimalMark.POINT) if not seen:
                return mark
    raise column.error(
        column.cells.index(next(iter(unclear))),
        "could have decimals or thousands. Say which mark is the decimal one: "
        "--decimal point or --decimal comma.",
    )
