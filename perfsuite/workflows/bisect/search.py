"""Follows one case along one line of commits, measuring what the searches of `stats` ask for."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from perfsuite.git.repository import Commit
from perfsuite.model.bisection import Outcome, Probe, Question, Search, Stop
from perfsuite.stats.bisection import Round, search_latency
from perfsuite.stats.conclusion import Conclusion, Step
from perfsuite.stats.exact_search import search_exact
from perfsuite.workflows.bisect.lines import Line
from perfsuite.workflows.bisect.positions import distinct_spans
from perfsuite.workflows.bisect.track import Track, describe, is_failure

Value = str | int | None


@dataclass(frozen=True)
class Break:
    """A proven change, between `previous` and the last candidate."""

    previous: Commit
    candidates: tuple[Commit, ...]
    ratio: float | None
    interval: tuple[float, float] | None
    before: Value
    after: Value

    @property
    def ends(self) -> tuple[Commit, Commit]:
        return self.previous, self.candidates[-1]


class LineSearch:
    """The positions are worked out anew at each move, since a build can show two to be one."""

    def __init__(self, track: Track, question: Question, line: Line) -> None:
        self._track = track
        self._question = question
        self._line = line
        self._looks: dict[Commit, Value] = {}
        self._spans: list[range] = []

    def run(self, max_rounds: int, advance: Callable[[], None]) -> tuple[Search, list[Break]]:
        while True:
            self._spans = distinct_spans([self._track.identity(each) for each in self._line])
            is_timed = self._question is Question.LATENCY
            if conclusion := self._time_next(max_rounds) if is_timed else self._look_next():
                return self._describe(conclusion), [self._break(s) for s in conclusion.steps]
            advance()

    def _time_next(self, max_rounds: int) -> Conclusion | None:
        track, firsts = self._track, self._firsts()
        position = self._positions()
        rounds = [
            Round(position[batch.old], position[batch.new], log_ratio)
            for batch in track.saved.batches
            if 0 <= position.get(batch.old, -1) < position.get(batch.new, -1)
            for log_ratio in batch.log_ratios
        ]
        unusable = [index for index, commit in enumerate(firsts) if track.failure(commit)]
        move = search_latency(
            len(firsts), rounds, unusable, threshold=track.threshold, max_rounds=max_rounds
        )
        if isinstance(move, Conclusion):
            return move
        old, new = firsts[move.old], firsts[move.new]
        if not self._had_to_build(old, new):
            track.time(old, new, move.rounds)
        return None

    def _look_next(self) -> Conclusion | None:
        firsts, position = self._firsts(), self._positions()
        by_identity = {self._track.identity(commit): seen for commit, seen in self._looks.items()}
        seen = {position[name]: value for name, value in by_identity.items() if name in position}
        # Two failures that read differently may have working commits between them.
        told_apart = {i: (v, self._symptom(firsts[i])) for i, v in seen.items() if v is not None}
        move = search_exact(len(firsts), told_apart, seen.keys() - told_apart)
        if isinstance(move, Conclusion):
            return _lasting(move, seen)
        if not self._had_to_build(firsts[move]):
            self._looks[firsts[move]] = self._track.value(firsts[move], self._question)
        return None

    def _symptom(self, commit: Commit) -> list[str]:
        """The words of its failure, less the numbers, which shift with any edit."""
        failure = self._track.failure(commit)
        if failure is None or not is_failure(self._track.value(commit, self._question)):
            return []
        return re.findall(r"[^\W\d]{2,}", describe(failure))

    def _had_to_build(self, *commits: Commit) -> bool:
        versions, case = self._track.versions, self._track.case
        unbuilt = [(case, commit) for commit in commits if versions.known(case, commit) is None]
        versions.build(unbuilt)
        return bool(unbuilt)

    def _firsts(self) -> list[Commit]:
        return [self._line[span[0]] for span in self._spans]

    def _positions(self) -> dict[str, int]:
        return {self._track.identity(commit): i for i, commit in enumerate(self._firsts())}

    def _break(self, step: Step) -> Break:
        firsts = self._firsts()
        previous = self._line[self._spans[step.before][-1]]
        candidates = tuple(firsts[position] for position in step.candidates)
        before, after = (
            None if self._question is Question.LATENCY else self._track.value(at, self._question)
            for at in (previous, candidates[-1])
        )
        return Break(previous, candidates, step.ratio, step.interval, before, after)

    def _describe(self, conclusion: Conclusion) -> Search:
        track, firsts = self._track, self._firsts()
        return Search(
            case=track.case.name,
            arch=track.case.arch,
            runner=track.versions.site.runner,
            question=self._question,
            line=tuple(map(self._stop, self._line)),
            probes=tuple(self._probes()),
            outcome=conclusion.outcome,
            ends_differ=bool(conclusion.steps) or conclusion.ends_differ,
            reason=conclusion.reason or None,
            suspects=tuple(firsts[position].hash for position in conclusion.suspects),
            overall_ratio=conclusion.overall_ratio,
            resolution=conclusion.resolution,
        )

    def _stop(self, commit: Commit) -> Stop:
        track, failure = self._track, self._track.failure(commit)
        is_an_answer = (
            failure
            and self._question is not Question.LATENCY
            and track.value(commit, self._question) is not None
        )
        problem = describe(failure) if failure and not is_an_answer else None
        fingerprint = track.versions.fingerprint(track.case, commit)
        return Stop(commit.hash, commit.subject, fingerprint, problem)

    def _probes(self) -> Iterator[Probe]:
        for commit, value in self._looks.items():
            yield Probe(new=commit.hash, value=value)
        if self._question is not Question.LATENCY:
            return
        # A probe is drawn as short as is true: from the last commit of one binary to the first of
        # the other.
        position = self._positions()
        for old, new, log_ratios in self._track.saved.batches:
            if 0 <= position.get(old, -1) < position.get(new, -1):
                left, right = self._spans[position[old]][-1], self._spans[position[new]][0]
                yield Probe(
                    old=self._line[left].hash, new=self._line[right].hash, log_ratios=log_ratios
                )


def _lasting(conclusion: Conclusion, values: Mapping[int, Value]) -> Conclusion:
    """What was undone, by a return to the good end's value, is not why the ends differ."""
    if conclusion.outcome is not Outcome.FOUND:
        return conclusion
    undone_by = max(position for position, value in values.items() if value == values[0])
    steps = tuple(
        step
        for step in conclusion.steps
        if step.before >= undone_by and values[step.before] != values[step.after]
    )
    return Conclusion(Outcome.FOUND if steps else Outcome.NO_CHANGE, steps)
