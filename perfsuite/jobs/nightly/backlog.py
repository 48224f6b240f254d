"""What a runner has yet to measure. The records decide, so a killed night needs no repair."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from perfsuite.catalog.catalog import Catalog, read_catalog
from perfsuite.git.repository import Repository
from perfsuite.git.trees import open_tree
from perfsuite.history.points import PLAIN_ORIGINS
from perfsuite.jobs.nightly.log import Night
from perfsuite.model.archs import Target
from perfsuite.model.record import Evidence, Status
from perfsuite.model.shards import Shard
from perfsuite.store.store import Store

# A commit that gave no result on so many nights is dropped. One night may be the machine's fault.
MOST_STALLS = 3


@dataclass
class Backlog:
    plan: dict[str, list[str]] = field(default_factory=dict)  # cases by commit, in order of work
    settled: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # of the tip's manifests
    tip_can_be_timed: bool = False


def find_backlog(
    repository: Repository,
    store: Store,
    commits: Sequence[str],
    target: Target,
    runner: str,
    shard: Shard,
    nights: Sequence[Night],
) -> Backlog:
    """`commits` begin with the tip, which is always measured. `nights` are this shard's own."""
    tip = commits[0]
    stalls = Counter(commit for night in nights for commit in night.stalled)
    done = {commit for night in nights for commit in (*night.measured, *night.settled)}
    older = [c for c in commits[1:] if c not in done and stalls[c] < MOST_STALLS]
    recorded = recorded_cases(store, target.arch, runner, older)
    cases = _Cases(repository, commits, target, shard)

    backlog = Backlog({tip: list(cases.at(tip))})
    catalog = cases.catalog(tip)
    backlog.refusals = [str(refusal) for refusal in catalog.refused.values()]
    backlog.tip_can_be_timed = any(
        case.is_timeable and shard.owns(case.name) for case in catalog.cases
    )
    for commit in sorted(older, key=stalls.__getitem__):  # one that stalls must not block the rest
        if missing := [name for name in cases.at(commit) if name not in recorded[commit]]:
            backlog.plan[commit] = missing
        else:
            backlog.settled.append(commit)
    return backlog


def recorded_cases(
    store: Store, arch: str, runner: str, commits: Sequence[str], since: datetime | None = None
) -> dict[str, dict[str, Status]]:
    """By commit, the cases for which this runner's series have a record."""
    shown = ["commit", "case", "status"]
    columns = [*shown, "arch", "runner", "origin", "evidence", "dirty", "recorded_at"]
    wanted = (
        (pc.field("runner") == runner)
        & (pc.field("arch") == arch)
        & pc.field("commit").isin(pa.array(commits, pa.string()))
        & pc.field("origin").isin(PLAIN_ORIGINS)
        & (pc.field("evidence") != Evidence.EMULATED.value)
        & ~pc.field("dirty")
    )
    if since:
        wanted &= pc.field("recorded_at") >= since
    table = store.encoded_table(columns).filter(wanted)
    recorded: dict[str, dict[str, Status]] = defaultdict(dict)
    for commit, case, status in zip(*(table[name].to_pylist() for name in shown), strict=True):
        recorded[commit][case] = Status(status)
    return recorded


class _Cases:
    def __init__(
        self, repository: Repository, commits: Sequence[str], target: Target, shard: Shard
    ) -> None:
        self._commits = commits
        self._owns = lru_cache(maxsize=None)(shard.owns)
        self.catalog = lru_cache(maxsize=8)(
            lambda commit: read_catalog(open_tree(repository, commit), target)
        )

    def at(self, commit: str) -> Iterator[str]:
        """A refused manifest counts as a failure of the cases that it last had."""
        catalog: Catalog = self.catalog(commit)
        names = [case.name for case in catalog.cases]
        refused = set(catalog.refused)
        for older in self._commits[self._commits.index(commit) + 1 :]:
            if not refused:
                break
            before = self.catalog(older)
            names += [c.name for c in before.cases if c.kernel in refused and c.is_timeable]
            refused &= set(before.refused)
        return filter(self._owns, names)
