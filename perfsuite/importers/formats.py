"""Tells a file's format from its content, and hands it to that format's reader."""

import re
from pathlib import Path

from perfsuite.errors import InputError
from perfsuite.importers import aiter, plain, rocprof
from perfsuite.importers.asv_results import read_asv_file, read_asv_folder
from perfsuite.importers.google_benchmark import read_google_benchmark
from perfsuite.importers.iree import read_iree
from perfsuite.importers.json_files import parse_json
from perfsuite.importers.options import ImportOptions
from perfsuite.importers.results import Results
from perfsuite.tables.reading import read_table
from perfsuite.tables.table import column_key
from perfsuite.tables.text import read_text

_TABLE_FORMATS = {
    "plain table": (plain.TITLES, plain.read_plain),
    "aiter tuned GEMM table": (aiter.TITLES, aiter.read_aiter),
    "rocprofv3 kernel trace": (rocprof.TRACE_TITLES, rocprof.read_trace),
    "rocprofv3 kernel statistics": (rocprof.STATISTICS_TITLES, rocprof.read_statistics),
}
_KEYS = {name: set(map(column_key, titles)) for name, (titles, _) in _TABLE_FORMATS.items()}
_EXPECTED_HEADER = (
    "A results table has the columns case, commit and latency_us. aiter's tuned GEMM tables and "
    "rocprofv3's kernel traces and statistics are also read."
)
_STARTS_AS_JSON = re.compile(r"\s*(\{\s*[\"}]|\[\s*[\[{\]])")


def read_any_format(path: Path, options: ImportOptions) -> tuple[str, Results]:
    """The format's name, and the results."""
    if path.is_dir():
        return "asv results", read_asv_folder(path, options)
    text = read_text(path)
    if path.suffix.lower() == ".json" or _STARTS_AS_JSON.match(text):
        return _read_json(parse_json(text, str(path)), path, options)
    table = read_table(text, str(path), _header_score, _EXPECTED_HEADER)
    matches = _matches(table.header)
    name = "plain table" if table.find("case") else max(matches, key=matches.__getitem__)
    results = _TABLE_FORMATS[name][1](table, options)
    results.skipped.update(table.left_out)
    return name, results


def _matches(row: list[str]) -> dict[str, int]:
    keys = set(map(column_key, row))
    return {name: len(keys & wanted) for name, wanted in _KEYS.items()}


def _header_score(row: list[str], below: list[list[str]]) -> int:
    # One known word is no header: a note above it may well read "Date,2024-01-31".
    count = max(_matches(row).values())
    return count if count > 1 else 0


def _read_json(content: object, path: Path, options: ImportOptions) -> tuple[str, Results]:
    match content:
        case {"benchmarks": list()}:
            return "Google Benchmark report", read_google_benchmark(content, str(path), options)
        case {"results": dict(), "commit_hash": _}:
            return "asv results", read_asv_file(content, path, options)
        case [{"tests": _}, *_] | {"tests": _, "commit_hash": _}:
            return "iree-amd-aie history", read_iree(content, str(path), options)
    raise InputError(
        f"{path} is JSON, but not of a kind that perfsuite reads: Google Benchmark's has "
        "'benchmarks', asv's has 'commit_hash' and 'results', and iree-amd-aie's is a list of "
        "entries with 'commit_hash' and 'tests'."
    )
