"""Puts commits in order: git's first parents where it knows them, and dates where it does not."""

import heapq
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import accumulate

import numpy as np

from perfsuite.history.branch import Branch
from perfsuite.history.columns import NO_TIME, Columns, differs_from_previous
from perfsuite.model.record import Evidence
from perfsuite.stats.step_windows import Indices

OFF_BRANCH = -1
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class TimelineCommit:
    hash: str  # or whatever label an import gave it
    date: datetime | None
    subject: str | None
    release: str | None = None  # its release tag


@dataclass(frozen=True)
class Timeline:
    """From the first commit with a result to the branch's tip. A position indexes `commits`."""

    commits: list[TimelineCommit]
    branch: Branch | None

    @cached_property
    def positions(self) -> dict[str, int]:
        return {commit.hash: position for position, commit in enumerate(self.commits)}

    @property
    def last_release(self) -> int | None:
        tagged = [position for position, commit in enumerate(self.commits) if commit.release]
        return tagged[-1] if tagged else None


def order_commits(
    columns: Columns, rows: Indices, series: Indices, branch: Branch | None
) -> tuple[Timeline, Indices]:
    """The timeline of the commits of `rows`, and each row's position on it or `OFF_BRANCH`."""
    labels, codes = columns.labels("commit"), columns.codes("commit")[rows]
    first_rows = np.full(len(labels), len(columns))
    np.minimum.at(first_rows, codes, rows)
    measured = {labels[code]: code for code in np.flatnonzero(first_rows < len(columns)).tolist()}

    line = branch.commits if branch else []
    begin = next((i for i, commit in enumerate(line) if commit.hash in measured), len(line))
    releases = branch.releases() if branch else {}
    # Dates can run backwards along a branch; the latest so far cannot.
    moments = accumulate((_microseconds(commit.date) for commit in line[begin:]), max)
    entries = [
        ((moment, 0, i), TimelineCommit(c.hash, c.date, c.subject, releases.get(c.hash)))
        for i, (moment, c) in enumerate(zip(moments, line[begin:], strict=True))
    ]

    unplaced = set(measured) - {commit.hash for commit in line[begin:]}
    unplaced -= branch.known(unplaced) if branch else set()
    if unplaced:
        dates = _earliest(columns.microseconds("commit_date")[rows], codes, len(labels))
        recorded = _earliest(columns.microseconds("recorded_at")[rows], codes, len(labels))
        times = np.where(dates == NO_TIME, recorded, dates)
        unknown = np.array(sorted(measured[label] for label in unplaced))
        if entries:
            # We measured it, and git would know it if it were on this stretch of the branch:
            # it is a pull request's, or from before the branch was rewritten.
            ours = np.array(columns.values("evidence", first_rows[unknown])) != Evidence.IMPORTED
            oldest, newest = _microseconds(line[0].date), entries[-1][0][0]
            unknown = unknown[~(ours & (times[unknown] >= oldest) & (times[unknown] <= newest))]
        has_ties = len(np.unique(times[unknown])) < len(unknown)
        ranks = _ranks_by_row(codes, series, first_rows) if has_ties else first_rows
        subjects = columns.values("commit_subject", first_rows[unknown])
        for code, subject in zip(unknown.tolist(), subjects, strict=True):
            date = None if dates[code] == NO_TIME else to_datetime(int(dates[code]))
            key = (int(times[code]), 1, int(ranks[code]))
            entries.append((key, TimelineCommit(labels[code], date, subject)))

    timeline = Timeline([commit for _, commit in sorted(entries, key=lambda e: e[0])], branch)
    by_code = [timeline.positions.get(label, OFF_BRANCH) for label in labels]
    return timeline, np.array(by_code, dtype=np.int32)[codes]


def to_datetime(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def _microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def _earliest(times: Indices, codes: Indices, count: int) -> Indices:
    earliest = np.full(count, NO_TIME)
    np.minimum.at(earliest, codes, times)
    return earliest


def _ranks_by_row(codes: Indices, series: Indices, first_rows: Indices) -> Indices:
    """An order that agrees with every series' own rows, even where a series has gaps."""
    count = len(first_rows)
    _, firsts = np.unique(series.astype(np.int64) * count + codes, return_index=True)
    firsts = firsts[np.lexsort((firsts, series[firsts]))]
    follows = ~differs_from_previous(series[firsts])[1:]
    path = codes[firsts].astype(np.int64)
    earlier, later = np.divmod(np.unique((path[:-1] * count + path[1:])[follows]), count)
    successors = defaultdict(list)
    for code, successor in zip(earlier.tolist(), later.tolist(), strict=True):
        successors[code].append(successor)

    waiting_for = np.bincount(later, minlength=count).tolist()
    # Blocked commits sort last, so one is taken only where the series contradict each other.
    queue = [(waiting_for[code] > 0, int(first_rows[code]), code) for code in range(count)]
    heapq.heapify(queue)
    ranks: dict[int, int] = {}
    while queue:
        *_, code = heapq.heappop(queue)
        if code in ranks:
            continue
        ranks[code] = len(ranks)
        for successor in successors[code]:
            waiting_for[successor] -= 1
            if not waiting_for[successor]:
                heapq.heappush(queue, (False, int(first_rows[successor]), successor))
    return np.array([ranks[code] for code in range(count)])
