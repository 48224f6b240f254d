"""A latency, with its interval, from the samples of one process."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# Robust to interrupts like a median, but finer than the timer's tick.
TRIMMED_SHARE = 0.2
_NORMAL_97_5 = 1.96


@dataclass(frozen=True)
class Estimate:
    value: float
    half_width: float  # of the 95% interval


def trimmed_mean(samples: Sequence[float]) -> float:
    return statistics.fmean(_middle(samples))


def estimate(samples: Sequence[float]) -> Estimate:
    """The trimmed mean, with Tukey and McLaughlin's interval. Needs two samples or more."""
    kept = _middle(samples)
    trimmed = (len(samples) - len(kept)) // 2
    winsorized = [kept[0]] * trimmed + kept + [kept[-1]] * trimmed
    mean = statistics.fmean(winsorized)
    squares = sum((sample - mean) ** 2 for sample in winsorized)
    standard_error = math.sqrt(squares / (len(kept) * (len(kept) - 1)))
    return Estimate(statistics.fmean(kept), _student_97_5(len(kept) - 1) * standard_error)


def _middle(samples: Sequence[float]) -> list[float]:
    trimmed = int(len(samples) * TRIMMED_SHARE)
    return sorted(samples)[trimmed : len(samples) - trimmed]


def _student_97_5(freedom: int) -> float:
    """Within 1% from 2 degrees of freedom up; importing scipy would double a worker's start-up."""
    return _NORMAL_97_5 + 2.37 / freedom + 2.82 / freedom**2 + 3.6 / freedom**3
