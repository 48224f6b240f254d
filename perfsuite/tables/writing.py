"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime

from perfsuite.tables.formulas import neutralise


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """UTF-8. Numbers keep every digit, and None, NaN and NaT are empty cells.

    For a DataFrame, pass `frame.columns` and `frame.itertuples(index=False)`.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float | datetime) and value != value):
        return ""
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, datetime):
        return value.isoformat()
    return neutralise(str(value))
