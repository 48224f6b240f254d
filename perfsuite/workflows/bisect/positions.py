"""Groups a line's commits into positions: one for each distinct binary, as far as is known."""

from collections.abc import Sequence


def distinct_spans(identities: Sequence[str]) -> list[range]:
    """Each span reaches the last commit with its first one's identity.

    So a change that was reverted lies inside a span, where it is neither measured nor blamed, and
    a change that was reverted and made again is blamed on the commit that made it last.
    """
    last = {identity: index for index, identity in enumerate(identities)}
    spans: list[range] = []
    start = 0
    while start < len(identities):
        spans.append(range(start, last[identities[start]] + 1))
        start = spans[-1].stop
    return spans
