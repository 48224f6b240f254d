"""A list of shapes: one row each, with a column for each dimension."""

import re
from collections.abc import Sequence

from perfsuite.tables.integers import integers, parse_integer
from perfsuite.tables.reading import read_table
from perfsuite.tables.text import decode

_FRACTION = re.compile(r"[-+]?[0-9]*[.,][0-9]+([eE][-+]?[0-9]+)?")
_ROWS_THAT_SHOW_A_HEADER = 20


def read_shape_list(content: bytes, name: str) -> list[dict[str, int]]:
    """Columns of integers are the dimensions, under their headers' spelling."""
    expected = "A shape list has a header such as M,N,K, and rows of whole numbers below it."
    table = read_table(decode(content, name), name, _header_score, expected)
    dimensions = {}
    for column in map(table.column_at, range(len(table.header))):
        title = column.title.lstrip("# ")  # as numpy's savetxt writes a header
        if not title or not _holds_dimension(column.cells):
            continue
        if title in dimensions:
            raise table.header_error(f"two columns are named {title!r}. Rename one.")
        dimensions[title] = integers(column)
    if not dimensions:
        raise table.header_error(f"no column holds whole numbers. {expected}")
    sizes_by_row = zip(*dimensions.values(), strict=True)
    return [dict(zip(dimensions, sizes, strict=True)) for sizes in sizes_by_row]


def _header_score(row: list[str], below: list[list[str]]) -> int:
    if any(parse_integer(cell) is not None for cell in row):
        return 0
    sample = [cells for cells in below if any(cells)][:_ROWS_THAT_SHOW_A_HEADER]
    titles = {
        title
        for index, title in enumerate(row)
        if re.match(r"#? ?[^\W\d]", title)
        and any(parse_integer(cells[index]) is not None for cells in sample if index < len(cells))
    }
    # A title with commas in it stands over as many columns as the header does, but further up.
    directly_above = any(parse_integer(cell) is not None for cells in sample[:1] for cell in cells)
    return 2 * len(titles) + directly_above if titles else 0


def _holds_dimension(cells: Sequence[str]) -> bool:
    """True if at least half are integers, so that a bad cell among them gets reported."""
    filled = [cell for cell in cells if cell]
    others = [cell for cell in filled if parse_integer(cell) is None]
    if any(map(_FRACTION.fullmatch, others)):
        # Among measurements, such as an error of 0.0 or 0.02, a whole value is chance.
        others = [cell for cell in filled if not cell.isdigit()]
    return bool(filled) and 2 * len(others) <= len(filled)
