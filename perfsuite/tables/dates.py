"""A column of dates, however they are spelt."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser  # type: ignore[import-untyped, unused-ignore]

from perfsuite.tables.spellings import DateOrder
from perfsuite.tables.table import Column

_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{2})(?![0-9])")
_NUMBER = re.compile(r"[0-9]+([.,][0-9]+)?")
_NO_DATE = {"", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"}
_LONGEST_DATE = 64
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Counts since an epoch, told apart by size: each range spans about 1973 to 2100.
_COUNTS = (
    (27_000, 73_000, datetime(1899, 12, 30, tzinfo=UTC), 86_400.0),  # a spreadsheet's days
    (1e8, 4.1e9, _UNIX_EPOCH, 1.0),
    (1e11, 4.1e12, _UNIX_EPOCH, 1e-3),
)


def dates(column: Column, chosen: DateOrder | None = None) -> list[datetime | None]:
    """In UTC, which a date that names no zone is taken to be. None for an empty cell."""
    spellings = {cell: unicodedata.normalize("NFKC", cell) for cell in column.cells}
    order = chosen or _infer_order(column, spellings)
    parsed: dict[str, datetime | None] = {}
    for cell, text in spellings.items():
        parsed[cell] = parse_date(text, order)
        if parsed[cell] is None and text.lower() not in _NO_DATE:
            raise column.error(
                column.cells.index(cell),
                f"is not a date{f' ({order})' if _YEAR_LAST.match(text) else ''}. "
                "Write it as 2024-01-31, or as 2024-01-31T14:30:00+01:00.",
            )
    return [parsed[cell] for cell in column.cells]


def parse_date(text: str, order: DateOrder = DateOrder.DAY_FIRST) -> datetime | None:
    if not text or len(text) > _LONGEST_DATE:
        return None
    if _NUMBER.fullmatch(text):
        count = float(text.replace(",", "."))
        for low, high, epoch, unit_s in _COUNTS:
            if low <= count < high:
                return epoch + timedelta(milliseconds=round(count * unit_s * 1000))
    try:
        moment = _parse_calendar_date(text, order)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError):
        return None


def _parse_calendar_date(text: str, order: DateOrder) -> datetime:
    if numeric := _YEAR_LAST.match(text):
        first, _, second, year = numeric.groups()
        day, month = (first, second) if order is DateOrder.DAY_FIRST else (second, first)
        full_year = datetime.strptime(year, "%Y" if len(year) == 4 else "%y").year
        text = datetime(full_year, int(month), int(day)).date().isoformat() + text[numeric.end() :]
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    # dateutil reads GMT+1 as POSIX does, an hour behind, which nobody means in a table.
    text = re.sub(r"(?:GMT|UTC)(?=[-+])", "", text)
    # It also fills in whatever is missing, which two different defaults bring to light.
    one: datetime
    one, other = (
        parser.parse(text, default=default, tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one != other:
        raise ValueError("the day, month or year is missing")
    return one


def _zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    if name and offset_s is None:
        raise ValueError("abbreviations such as CST and IST each name several zones")
    return None if offset_s is None else timezone(timedelta(seconds=offset_s))


def _infer_order(column: Column, spellings: dict[str, str]) -> DateOrder:
    unclear = None
    for cell, text in spellings.items():
        if numeric := _YEAR_LAST.match(text):
            first, second = int(numeric[1]), int(numeric[3])
            if first > 12 or numeric[2] == ".":
                return DateOrder.DAY_FIRST
            if second > 12:
                return DateOrder.MONTH_FIRST
            if first != second:
                unclear = unclear or cell
    if unclear:
        raise column.error(
            column.cells.index(unclear),
            "could have the day or the month first. "
            "Say which: --date-order day-first or --date-order month-first.",
        )
    return DateOrder.DAY_FIRST
