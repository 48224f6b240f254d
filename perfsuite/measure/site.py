"""An architecture as this machine can serve it: on the device itself, or by emulation."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from perfsuite.measure.emulation import emulate
from perfsuite.measure.judge import judge
from perfsuite.measure.outcome import Outcome
from perfsuite.measure.prepare import Prepared, Ready, Stopped, build_error, prepare
from perfsuite.measure.worker import Worker, WorkerLost
from perfsuite.model.archs import Target
from perfsuite.model.build import BuildFailure
from perfsuite.model.case import Case
from perfsuite.model.device import DeviceInfo
from perfsuite.model.options import MeasureOptions
from perfsuite.model.record import Evidence, Machine, Record, Status
from perfsuite.toolchain.builder import Builder


class Site:
    def __init__(self, arch: str, worker: Worker, runner: str, compiler: str | None) -> None:
        self.worker = worker
        self.runner = runner
        self.is_native = arch == worker.device.arch
        self.target = worker.device.target if self.is_native else Target.typical(arch)
        self.builder = Builder(arch, compiler=compiler)
        self._emulator = None if self.is_native else Builder(arch, emulated=True)

    def __str__(self) -> str:
        device = self.worker.device
        if self.is_native:
            return f"{device.arch} on {device.name}, runner {self.runner}"
        return f"{self.target.arch} in emulation on the CPU: results are checked, not timed"

    def prepare(
        self,
        cases: Sequence[Case],
        options: MeasureOptions,
        on_built: Callable[[], None] = lambda: None,
    ) -> list[Prepared]:
        prepared = prepare(cases, self.builder, options, on_built)
        if self._emulator:  # in parallel now; `measure` then finds each in the cache
            specs = [each.plan.build for each in prepared if isinstance(each, Ready)]
            for _ in self._emulator.build_all(specs):
                on_built()
        return prepared

    def measure(self, prepared: Prepared, options: MeasureOptions) -> Record:
        """The record names no commit yet."""
        if isinstance(prepared, Stopped):
            return self.record(prepared, prepared.outcome)
        try:
            return self.record(prepared, self._run(prepared, options))
        except WorkerLost as lost:
            return self.record(prepared, lost_outcome(lost, options))

    def record(self, prepared: Prepared, outcome: Outcome) -> Record:
        ran = outcome.status in (Status.PASS, Status.WRONG, Status.CRASH, Status.TIMEOUT)
        evidence = Evidence.DEVICE if self.is_native else Evidence.EMULATED
        device = self.worker.device if self.is_native else None
        return make_record(
            prepared, outcome, self.runner, evidence if ran else Evidence.COMPILED, device
        )

    def _run(self, ready: Ready, options: MeasureOptions) -> Outcome:
        if self._emulator is None:
            return self.worker.call(judge, ready.plan, ready.binary, options, ready.case.timed)
        for_host = self._emulator.build(ready.plan.build)
        if isinstance(for_host, BuildFailure):
            # It builds for the real target, so the gap is the emulator's and not the kernel's.
            reason = f"the emulator cannot build it: {build_error(for_host).reason}"
            return Outcome(Status.UNCHECKED, reason)
        return self.worker.call(emulate, ready.plan, for_host, options)


def lost_outcome(lost: WorkerLost, options: MeasureOptions) -> Outcome:
    limit = f" of {options.launch_timeout_s:g} s" if lost.status is Status.TIMEOUT else ""
    return Outcome(lost.status, lost.reason + limit)


def make_record(
    prepared: Prepared,
    outcome: Outcome,
    runner: str,
    evidence: Evidence = Evidence.COMPILED,
    device: DeviceInfo | None = None,
) -> Record:
    case = prepared.case
    machine = Machine(compiler=prepared.compiler)
    if device:
        machine = Machine(
            device.name, device.cu_count, device.driver, device.runtime, prepared.compiler
        )
    record = Record(
        case=case.name,
        kernel=case.kernel,
        variant=case.variant,
        shape=case.shape,
        arch=case.arch,
        runner=runner,
        commit=None,
        evidence=evidence,
        machine=machine,
        **vars(outcome),
    )
    if isinstance(prepared, Stopped):
        return record
    return replace(
        record,
        fingerprint=prepared.fingerprint,
        binary=prepared.binary.key,
        resources=prepared.resources,
    )
