"""What a worker reports about one case."""

from dataclasses import dataclass, field

from perfsuite.model.record import Status, Telemetry, Timing, Work


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    error_ratio: float | None = None
    latency_us: float | None = None
    timing: Timing = field(default_factory=Timing)
    telemetry: Telemetry = field(default_factory=Telemetry)
    work: Work = field(default_factory=Work)
