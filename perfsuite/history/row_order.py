"""The order of commits that rows give, for where git and dates give none."""

import heapq
from collections import defaultdict

import numpy as np

from perfsuite.history.columns import NO_TIME, differs_from_previous
from perfsuite.stats.step_windows import Indices

# Which of two imports came first says less than the order of the rows within one.
_WITHIN_IMPORT, _ACROSS_IMPORTS = 0, 1


class RowOrder:
    """Agrees with every series' own rows, even where a series has gaps. Commits are codes.

    `codes`, `series` and `imports` have an entry for each row, and `first_rows` for each commit.
    """

    def __init__(
        self, codes: Indices, series: Indices, imports: Indices, first_rows: Indices
    ) -> None:
        count = len(first_rows)
        order = np.argsort(series, kind="stable")
        codes, series = codes[order], series[order]
        stretch = np.cumsum(differs_from_previous(series, imports[order]))
        firsts = np.sort(np.unique(stretch * count + codes, return_index=True)[1])
        path = codes[firsts].astype(np.int64)
        follows = ~differs_from_previous(series[firsts])[1:] & differs_from_previous(path)[1:]
        kinds = np.where(np.diff(stretch[firsts]) == 0, _WITHIN_IMPORT, _ACROSS_IMPORTS)
        self._successors: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for link in np.unique(((path[:-1] * count + path[1:]) * 2 + kinds)[follows]).tolist():
            code, successor = divmod(link // 2, count)
            self._successors[code].append((successor, link % 2))
        self._commits = self._sort(first_rows.tolist())
        self.ranks: Indices = np.argsort(self._commits)

    def fill_times(self, times: Indices) -> Indices:
        """Puts each commit with `NO_TIME` beside its neighbours, if it is linked to any time."""
        filled: list[int] = times.tolist()
        links = [
            (code, successor)
            for code in self._commits
            for successor, _ in self._successors[code]
            if self.ranks[code] < self.ranks[successor]
        ]
        for code, successor in links:
            if times[successor] == NO_TIME != filled[code]:
                known = filled[successor] != NO_TIME
                filled[successor] = max(filled[successor], filled[code]) if known else filled[code]
        is_leading = np.array(filled) == NO_TIME
        for code, successor in reversed(links):
            if is_leading[code] and filled[successor] != NO_TIME:
                filled[code] = min(filled[code], filled[successor] - 1)
        return np.array(filled)

    def _sort(self, first_rows: list[int]) -> list[int]:
        waiting_for = [[0, 0] for _ in first_rows]
        for successors in self._successors.values():
            for successor, kind in successors:
                waiting_for[successor][kind] += 1

        def entry(code: int) -> tuple[bool, bool, int, int]:
            # Blocked commits sort last, so one is taken only where the rows contradict each other.
            within, across = waiting_for[code]
            return within > 0, across > 0, first_rows[code], code

        queue = sorted(map(entry, range(len(first_rows))))
        taken: dict[int, None] = {}
        while queue:
            *_, code = heapq.heappop(queue)
            if code in taken:
                continue
            taken[code] = None
            for successor, kind in self._successors[code]:
                waiting_for[successor][kind] -= 1
                if not waiting_for[successor][kind]:
                    heapq.heappush(queue, entry(successor))
        return list(taken)
