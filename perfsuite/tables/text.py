"""A saved file's bytes as text."""

import codecs
from pathlib import Path

from perfsuite.errors import InputError
from perfsuite.model.archs import MIB

# Ten times a plain table of 1,000 commits by 500 series, with room to spare.
MAX_FILE_BYTES = 1024 * MIB

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_BINARY_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PAR1": "a Parquet file. Export it as CSV",
    b"SQLite format 3": "a database. If rocprofv3 wrote it, use --output-format csv",
}


def read_text(path: Path) -> str:
    try:
        _check_size(path.stat().st_size, str(path))
        with path.open("rb") as file:
            # A pipe has no size to check beforehand.
            content = file.read() if path.is_file() else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return decode(content, str(path))


def decode(content: bytes, name: str) -> str:
    _check_size(len(content), name)
    for magic, description in _BINARY_FORMATS.items():
        if content.startswith(magic):
            raise InputError(f"{name} is {description}.")
    declared = _declared_encoding(content)
    try:
        text = content.decode(declared or "utf-8")
    except UnicodeDecodeError as error:
        if declared:
            raise InputError(
                f"{name} is not valid {error.encoding} at byte {error.start}. "
                "It may be cut short; save it again."
            ) from None
        text = content.decode("cp1252", errors="replace")  # Excel's plain "CSV" on Windows
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise InputError(f"{name}, line {line}: a NUL byte. The file is damaged, or is not text.")
    if not text or text.isspace():
        raise InputError(f"{name} is empty.")
    return text


def _check_size(size_bytes: int, name: str) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_FILE_BYTES // MIB} MiB. Split it.")


def _declared_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    # UTF-16 with no mark shows itself by a zero beside each ASCII letter.
    match [byte == 0 for byte in content[:4]]:
        case [False, True, False, True]:
            return "utf-16-le"
        case [True, False, True, False]:
            return "utf-16-be"
    return None
