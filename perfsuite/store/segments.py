"""One immutable Parquet file of records."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from perfsuite.paths import write_atomically
from perfsuite.store.columns import SCHEMA


def write_segment(path: Path, table: pa.Table) -> None:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True, store_schema=False)
    write_atomically(path, sink.getvalue().to_pybytes(), durable=True)


def read_segment(path: Path, columns: Sequence[str] = SCHEMA.names) -> pa.Table:
    """Raises OSError or ValueError if the file is damaged."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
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
