"""Checks a kernel for an architecture that is not present, on the CPU. It times nothing."""

from perfsuite.measure.bench import Bench
from perfsuite.measure.judge import judge
from perfsuite.measure.outcome import Outcome
from perfsuite.measure.prepare import ReadyKernel, build_error
from perfsuite.measure.worker import Worker
from perfsuite.model.archs import Platform, platform_of
from perfsuite.model.build import Binary, BuildFailure
from perfsuite.model.case import KernelPlan
from perfsuite.model.options import MeasureOptions
from perfsuite.model.record import Status
from perfsuite.ops.answer_key import declared_work
from perfsuite.toolchain.builder import Builder

# About a second of one core.
WORK_BUDGET_FLOPS = 1e9


class Emulator:
    def __init__(self, arch: str, worker: Worker) -> None:
        self._arch = arch
        self._worker = worker

    def check(self, ready: ReadyKernel, options: MeasureOptions) -> Outcome:
        if platform_of(self._arch) is not Platform.AMD:
            return Outcome(Status.UNCHECKED, "only AMD architectures can be emulated")
        for_host = Builder(self._arch, emulated=True).build(ready.plan.build)
        if isinstance(for_host, BuildFailure):
            # It builds for the real target, so the gap is the emulator's and not the kernel's.
            reason = f"the emulator cannot build it: {build_error(for_host).reason}"
            return Outcome(Status.UNCHECKED, reason)
        return self._worker.call(_emulate, ready.plan, for_host, options)


def _emulate(bench: Bench, plan: KernelPlan, binary: Binary, options: MeasureOptions) -> Outcome:
    flops = declared_work(plan.problem, "flops") or 0
    if flops > WORK_BUDGET_FLOPS:
        budget = f"{WORK_BUDGET_FLOPS / 1e9:g} GFLOP"
        return Outcome(Status.UNCHECKED, f"beyond emulation's budget of {budget}")
    return judge(bench, plan, binary, options, timed=False)
