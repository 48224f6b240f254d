"""The worker's job for an architecture that is not present: check the kernel, and time nothing."""

from perfsuite.measure.bench import Bench
from perfsuite.measure.judge import judge
from perfsuite.measure.outcome import Outcome
from perfsuite.model.build import Binary
from perfsuite.model.case import KernelPlan
from perfsuite.model.options import MeasureOptions
from perfsuite.model.record import Status
from perfsuite.ops.answer_key import declared_work

# About a second of one core.
WORK_BUDGET_FLOPS = 1e9


def emulate(bench: Bench, plan: KernelPlan, binary: Binary, options: MeasureOptions) -> Outcome:
    flops = declared_work(plan.problem, "flops") or 0
    if flops > WORK_BUDGET_FLOPS:
        budget = f"{WORK_BUDGET_FLOPS / 1e9:g} GFLOP"
        return Outcome(Status.UNCHECKED, f"beyond emulation's budget of {budget}")
    return judge(bench, plan, binary, options, timed=False)
