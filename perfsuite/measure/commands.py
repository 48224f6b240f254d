"""Builds and times command benchmarks, in scratch checkouts."""

import math
import re
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from perfsuite.measure.outcome import Outcome, Rejected, timed_outcome
from perfsuite.measure.processes import Finished, run_command
from perfsuite.measure.sampling import MOST_SAMPLES, launches_wanted
from perfsuite.model.case import CommandPlan
from perfsuite.model.options import COMMAND_METHOD, MeasureOptions
from perfsuite.model.record import Status

_CHECKOUTS_KEPT = 16
_OUTPUT_LINES_SHOWN = 10
_LONGEST_REASON = 2000


class CommandRunner:
    """Plans with the same inputs and build command share a checkout, which is built once."""

    def __init__(self) -> None:
        # Least recently used first.
        self._checkouts: dict[object, TemporaryDirectory[str] | Rejected] = {}

    def close(self) -> None:
        while self._checkouts:
            self._drop_oldest()

    def judge(self, plan: CommandPlan, options: MeasureOptions, timed: bool) -> Outcome:
        try:
            self._built(plan)
            started = time.monotonic()
            samples_us = self.run_once(plan, options)
            if not timed:
                return Outcome(Status.PASS)
            while launches_wanted(samples_us, time.monotonic() - started, options.budget_s):
                samples_us += self.run_once(plan, options)
        except Rejected as rejection:
            return rejection.outcome
        return timed_outcome(samples_us[-MOST_SAMPLES:], COMMAND_METHOD)

    def run_once(self, plan: CommandPlan, options: MeasureOptions) -> list[float]:
        """The latencies that one run printed, in microseconds."""
        done = run_command(plan.run, self._built(plan), plan.timeout_s or options.launch_timeout_s)
        if done.failure:
            status = Status.TIMEOUT if done.timed_out else Status.CRASH
            raise _rejection(status, plan.run, done.failure, done)
        printed = re.findall(plan.latency_pattern, done.output, re.MULTILINE)
        if not printed:
            raise _rejection(Status.CRASH, plan.run, f"printed no {plan.latency_pattern!r}", done)
        for text in printed:
            if not 0 < _number(text) < math.inf:
                raise _rejection(Status.CRASH, plan.run, f"printed {text!r} as a latency", done)
        return [_number(text) * plan.us_per_unit for text in printed]

    def _built(self, plan: CommandPlan) -> Path:
        key = (plan.inputs_digest, plan.build)
        self._checkouts[key] = checkout = self._checkouts.pop(key, None) or _build(plan)
        if len(self._checkouts) > _CHECKOUTS_KEPT:
            self._drop_oldest()
        if isinstance(checkout, Rejected):
            raise checkout
        return Path(checkout.name)

    def _drop_oldest(self) -> None:
        checkout = self._checkouts.pop(next(iter(self._checkouts)))
        if not isinstance(checkout, Rejected):
            checkout.cleanup()


def _build(plan: CommandPlan) -> "TemporaryDirectory[str] | Rejected":
    checkout = TemporaryDirectory(prefix="perfsuite-checkout-", ignore_cleanup_errors=True)
    plan.export(Path(checkout.name))
    if plan.build:
        done = run_command(plan.build, Path(checkout.name), plan.build_timeout_s)
        if done.failure:
            checkout.cleanup()
            return _rejection(Status.BUILD_ERROR, plan.build, done.failure, done)
    return checkout


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _rejection(status: Status, words: Sequence[str], what: str, done: Finished) -> Rejected:
    ending = done.output.strip().splitlines()[-_OUTPUT_LINES_SHOWN:]
    return Rejected(status, "\n".join([f"{shlex.join(words)} {what}", *ending])[:_LONGEST_REASON])
