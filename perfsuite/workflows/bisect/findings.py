"""Marks the history's findings that a bisection explains."""

from collections.abc import Sequence

from perfsuite.history import documents
from perfsuite.history.analysis import History
from perfsuite.history.changes import Change, Kind
from perfsuite.history.decisions import report_bisection
from perfsuite.model.bisection import Culprit, Question
from perfsuite.store.store import Store
from perfsuite.workflows.bisect.track import is_failure


def mark_findings(store: Store, history: History, culprits: Sequence[Culprit]) -> tuple[str, ...]:
    """Returns their ids."""
    marked = []
    for finding in history.findings:
        behind_it = [
            documents.Culprit(
                commit=each.commit,
                candidates=each.candidates,
                ratio=each.ratio,
                reasons=each.reasons,
            )
            for each in culprits
            if any(_explains(each, change, history) for change in finding.changes)
        ]
        if behind_it:
            report_bisection(store, history, finding.id, behind_it)
            marked.append(finding.id)
    return tuple(marked)


def _explains(culprit: Culprit, change: Change, history: History) -> bool:
    if change.series.arch != culprit.arch or change.series.case not in culprit.cases:
        return False
    positions = history.timeline.positions
    # The history follows first parents, so it knows a branch's commit by its merge.
    places = [positions[c] for c in (*culprit.merges, *culprit.candidates) if c in positions]
    first, last = change.span
    last = max(last, positions[change.commit])  # creep has only its start as a span
    return change.kind in _kinds(culprit) and any(first <= place <= last for place in places)


def _kinds(culprit: Culprit) -> tuple[Kind, ...]:
    if culprit.question is Question.LATENCY:
        return (Kind.SLOWER, Kind.CREEP) if (culprit.ratio or 1) > 1 else (Kind.FASTER,)
    return (Kind.BROKEN,) if is_failure(culprit.after) else ()
