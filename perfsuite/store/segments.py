"""Immutable Parquet files of records: writing one, reading one, and joining many."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from perfsuite.paths import write_atomically
from perfsuite.store.columns import SCHEMA

_ROWS_PER_BATCH = 100_000  # the most that is held as plain text at once


def write_segment(path: Path, table: pa.Table) -> None:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True, store_schema=False)
    write_atomically(path, sink.getvalue().to_pybytes(), durable=True)


def read_segment(path: Path, columns: Sequence[str] = SCHEMA.names) -> pa.Table:
    """Raises OSError or ValueError if the file is damaged."""
    try:
        # Reading ahead on other threads suits remote files, and slows small local ones.
        with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
            if "case" not in file.schema_arrow.names:
                raise ValueError("it holds no perfsuite records")
            stored = file.read(columns=list(columns), use_threads=False)
        present = set(stored.column_names)
        schema = pa.schema(SCHEMA.field(name) for name in columns)
        arrays = [
            stored[field.name] if field.name in present else pa.nulls(len(stored), field.type)
            for field in schema
        ]
        return pa.Table.from_arrays(arrays, schema=schema)
    except pa.ArrowException as error:
        raise ValueError(str(error)) from error


def encode_text(tables: Iterable[pa.Table]) -> pa.Table:
    """The tables end to end, each text column as one dictionary. There must be at least one."""
    encoded: list[pa.Table] = []
    waiting: list[pa.Table] = []
    rows = 0
    for table in tables:
        if rows >= _ROWS_PER_BATCH:
            encoded.append(_encode_batch(waiting))
            waiting, rows = [], 0
        waiting.append(table)
        rows += len(table)
    return pa.concat_tables([*encoded, _encode_batch(waiting)]).unify_dictionaries()


def _encode_batch(tables: list[pa.Table]) -> pa.Table:
    batch = pa.concat_tables(tables).combine_chunks()
    columns = [c.dictionary_encode() if c.type == pa.string() else c for c in batch.columns]
    return pa.Table.from_arrays(columns, names=batch.column_names)
