"""Finds the files that a source may include, so that a build needs no checkout.

The search ignores #if, so it can find too many files but not too few. That costs at most a
rebuild: the fingerprint comes from the machine code, not from these files.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from perfsuite.catalog.location import is_outside
from perfsuite.git.trees import Tree

_NAMED = re.compile(rb'(?:#\s*include(?:_next)?|__has_include\s*\()\s*([<"])([^>"\n]+)[>"]')
_COMPUTED = re.compile(rb"^\s*#\s*include\s+[A-Za-z_]", re.MULTILINE)
_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".hip")


def include_closure(tree: Tree, source: str, include_dirs: Sequence[str]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    seen = {source}
    pending = [source]
    while pending:
        path = pending.pop()
        content = _read(tree, path)
        if content is not None:
            found[path] = content
            fresh = set(_candidates(tree, path, content, include_dirs)) - seen
            seen |= fresh
            pending += fresh
    return dict(sorted(found.items()))


def _read(tree: Tree, path: str) -> bytes | None:
    if not is_outside(path):
        return tree.read(path)
    installed = Path(path)
    return installed.read_bytes() if installed.is_absolute() and installed.is_file() else None


def _candidates(
    tree: Tree, path: str, content: bytes, include_dirs: Sequence[str]
) -> Iterator[str]:
    folders = [posixpath.dirname(path) or ".", *include_dirs]
    for opening, name in _NAMED.findall(content):
        for folder in folders if opening == b'"' else include_dirs:
            yield posixpath.normpath(posixpath.join(folder, name.decode(errors="replace")))
    if _COMPUTED.search(content):  # `#include MACRO` could name any header within reach
        for folder in folders:
            if not is_outside(folder):
                yield from (file for file in tree.files(folder) if file.endswith(_HEADER_SUFFIXES))
