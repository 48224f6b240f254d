"""The body of a comment or issue that we can find again, by a marker that readers do not see."""

import re
from urllib.parse import quote, unquote

from perfsuite.errors import InputError

BODY_LIMIT = 65_536  # characters: GitHub answers 422 to more
_MARKER_LIMIT = 1024
COMMENT_LIMIT = BODY_LIMIT - _MARKER_LIMIT  # what is left for the text

_MARKER = re.compile(r"<!-- perfsuite:(\S+) -->")
# At the top, since the cut may leave a code block open.
_CUT_NOTICE = "_Cut short to fit GitHub's limit._\n\n"


def marked(key: str, text: str) -> str:
    escaped = quote(key, safe="/:=,").replace("--", "%2D%2D")
    marker = f"<!-- perfsuite:{escaped} -->\n\n"
    if not key or len(marker) > _MARKER_LIMIT:
        raise InputError(f"The key {key[:60]!r} is empty, or too long for a hidden marker.")
    if len(text) > COMMENT_LIMIT:
        # Whole lines only: half a code span would let its content out as markup.
        text = (_CUT_NOTICE + text)[:COMMENT_LIMIT].rpartition("\n")[0]
    return (marker + text).rstrip()


def key_of(body: str | None) -> str | None:
    """Only a marker at the very start counts, where no quoted text can be."""
    found = _MARKER.match(body or "")
    return unquote(found[1]) if found else None


def text_of(body: str | None) -> str:
    return _MARKER.sub("", body or "", count=1).strip()


def reads_the_same(stored: str | None, wanted: str) -> bool:
    """An edit in the browser changes the line ends."""
    return (stored or "").strip().splitlines() == wanted.splitlines()
