"""Which cases a change may slow or remove."""

from collections.abc import Sequence
from dataclasses import dataclass

from perfsuite.catalog.catalog import read_catalog
from perfsuite.model.archs import Target
from perfsuite.model.names import is_selected
from perfsuite.workflows.compare.lineup import Lineup


@dataclass(frozen=True)
class Acceptance:
    """A pattern that is a case's full name stands for that case alone."""

    names: frozenset[str]
    patterns: frozenset[str]

    @classmethod
    def of(cls, patterns: Sequence[str], lineups: Sequence[Lineup]) -> "Acceptance":
        names = frozenset(patterns) & _every_name(lineups) if patterns else frozenset()
        return cls(names, frozenset(patterns) - names)

    def covers(self, name: str) -> bool:
        return name in self.names or (bool(self.patterns) and is_selected(name, self.patterns))


def _every_name(lineups: Sequence[Lineup]) -> set[str]:
    """Selected or not, and of every arch, so that a trailer means the same on each runner."""
    catalogs = [catalog for lineup in lineups for catalog in (lineup.base, lineup.head)]
    compared = {lineup.site.target.arch for lineup in lineups}
    revisions = lineups[0].revisions
    for arch in (lineups[0].base.archs | lineups[0].head.archs) - compared:
        target = Target.typical(arch)
        catalogs += [read_catalog(tree, target) for tree in (revisions.base, revisions.head)]
    return {case.name for catalog in catalogs for case in catalog.cases}
