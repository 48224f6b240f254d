"""What is known of a finding besides its size: bisections, machine code, and how to repeat it."""

import glob
import shlex
from dataclasses import asdict

import numpy as np

from perfsuite.history.changes import Cause, Kind
from perfsuite.history.findings import Finding
from perfsuite.history.points import SeriesKey
from perfsuite.model.bisection import BisectionResult, Probe
from perfsuite.model.record import Evidence, Record
from perfsuite.overview.lookup import whole_record
from perfsuite.overview.snapshot import Snapshot


def bisections_of(snapshot: Snapshot, finding: Finding) -> list[BisectionResult]:
    """Those that name it, or blame a commit of its range for one of its cases. Newest first."""
    history = snapshot.history
    positions = history.timeline.positions
    first, last = positions.get(finding.previous_commit or "", -1) + 1, positions[finding.commit]
    cases = {key[:2] for key in finding.series}

    def explains(bisection: BisectionResult) -> bool:
        if any(history.aliases.get(name) == finding.id for name in bisection.findings):
            return True
        return finding.kind is not Kind.CREEP and any(
            (case, culprit.arch) in cases and first <= positions.get(commit, -2) <= last
            for culprit in bisection.culprits
            for commit in (*culprit.merges, *culprit.candidates)
            for case in culprit.cases
        )

    return list(filter(explains, snapshot.bisections))


def probe_ratio(probe: Probe) -> float | None:
    """New over old in the median round."""
    return float(np.exp(np.median(probe.log_ratios))) if probe.log_ratios else None


def record_at(snapshot: Snapshot, key: SeriesKey, commit: str | None) -> Record | None:
    history = snapshot.history
    if key not in history.series or commit not in history.timeline.positions:
        return None
    points, number = history.points, history.series[key].number
    own = np.arange(points.bounds[number], points.bounds[number + 1])
    there = own[points.position[own] == history.timeline.positions[commit or ""]]
    return whole_record(snapshot, int(points.row[there[-1]])) if len(there) else None


def resource_changes(old: Record, new: Record) -> dict[str, tuple[int, int]]:
    """The static figures that both sides have, equal ones too."""
    olds, news = asdict(old.resources), asdict(new.resources)
    return {name: (olds[name], news[name]) for name in olds if None not in (olds[name], news[name])}


def reproduce_commands(snapshot: Snapshot, finding: Finding) -> list[str]:
    """None for an import, which perfsuite did not measure."""
    key = finding.series[0]
    result = snapshot.by_key.get(key)
    if result is None or result.evidence is Evidence.IMPORTED:
        return []
    selection = ["-k", glob.escape(key.case), "--arch", key.arch]
    old, new = finding.previous_commit, finding.commit[:12]
    if old is None or finding.cause is Cause.ENVIRONMENT or finding.kind is Kind.FLAKY:
        commands = [["run", new, *selection]]
    else:
        commands = [["compare", old[:12], new, *selection]]
        positions = snapshot.history.timeline.positions
        if positions[finding.commit] - positions.get(old, 0) > 1 and not finding.culprits:
            commands.append(["bisect", old[:12], new, *selection])
    return [shlex.join(["perfsuite", *words]) for words in commands]
