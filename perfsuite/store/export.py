"""The store's records for other tools: an Arrow table, a Parquet file, or rows for a CSV."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from perfsuite.model.names import is_selected
from perfsuite.store.columns import SCHEMA
from perfsuite.store.store import Store

_LEADING = ["case", "commit", "latency_us", "arch", "runner", "status", "commit_date"]
COLUMNS = _LEADING + [name for name in SCHEMA.names if name not in _LEADING]
# A list of samples can outgrow a spreadsheet's cell.
FLAT_COLUMNS = [name for name in COLUMNS if not pa.types.is_list(SCHEMA.field(name).type)]
_ROWS_AT_A_TIME = 10_000


def select(
    store: Store,
    columns: Sequence[str] = COLUMNS,
    *,
    patterns: Sequence[str] = (),
    archs: Sequence[str] = (),
) -> pa.Table:
    """The records that `-k` and `--arch` choose, in the store's order."""
    table = store.table(columns)
    if patterns:
        cases = [case for case in table["case"].unique().to_pylist() if is_selected(case, patterns)]
        table = _where(table, "case", cases)
    return _where(table, "arch", archs) if archs else table


def parquet_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return bytes(sink.getvalue())


def rows(table: pa.Table) -> Iterator[tuple[object, ...]]:
    for batch in table.to_batches(_ROWS_AT_A_TIME):
        yield from zip(*map(_values, batch.columns), strict=True)


def _values(column: pa.Array) -> list[object]:
    """Most columns repeat a few values, and making each only once is many times quicker."""
    encoded = column.dictionary_encode(null_encoding="encode")
    distinct = encoded.dictionary.to_pylist()
    return [distinct[index] for index in encoded.indices.to_numpy().tolist()]


def _where(table: pa.Table, column: str, allowed: Sequence[str]) -> pa.Table:
    return table.filter(pc.is_in(table[column], pa.array(allowed, pa.string())))
