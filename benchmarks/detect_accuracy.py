"""How well the default settings find steps: F1, and false alarms per 1,000 points.

    python benchmarks/detect_accuracy.py [LABELLED.json] [--inject RESULTS ...] [--seed 0]

LABELLED.json is a list of {"values", "changes"}, where a change is the index of the first point
at a new level. RESULTS is anything that `perfsuite import` reads: steps are injected into quiet
stretches of its series. Simulated noise is always scored. Exits 1 if LABELLED misses the targets.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter
from scipy.stats import rankdata

from perfsuite.history.analysis import analyse_records
from perfsuite.importers.reading import ImportOptions, read_results
from perfsuite.stats.change_points import change_points

LEAST_F1, MOST_FALSE_ALARMS_PER_1000 = 0.88, 1.0
MARGIN = 5  # points by which a step may be misplaced
FACTORS = (1.02, 1.03, 1.05, 1.1, 1.2, 1.5, 2.0)
POINTS, FEWEST_POINTS = 80, 28
QUIET_SIGMAS = 3.5
SIMULATED_SERIES, INJECTIONS_PER_STRETCH = 400, 10

Array = NDArray[np.float64]
Random = np.random.Generator


@dataclass(frozen=True)
class Labelled:
    values: Sequence[float]
    changes: Sequence[int]


def _correlated(random: Random, correlation: float) -> Array:
    shocks = random.normal(0, np.sqrt(1 - correlation**2), 2 * POINTS)
    return np.asarray(lfilter([1], [1, -correlation], shocks))[POINTS:]


def _two_modes(random: Random, is_slow: NDArray[np.bool_]) -> Array:
    return random.normal(0, 0.4, POINTS) + is_slow * random.uniform(3, 8)


NOISES: dict[str, Callable[[Random], Array]] = {
    "normal": lambda r: r.normal(size=POINTS),
    "heavy tails": lambda r: 0.8 * r.standard_t(3, POINTS),
    "outliers": lambda r: (
        r.normal(size=POINTS) + (r.random(POINTS) < 0.06) * r.uniform(4, 30, POINTS)
    ),
    "two modes": lambda r: _two_modes(r, r.random(POINTS) < r.uniform(0.15, 0.5)),
    "modes that last": lambda r: _two_modes(r, np.cumsum(r.random(POINTS) < 0.2) % 2 == 1),
    "correlated": lambda r: _correlated(r, 0.5),
    "wandering": lambda r: 0.8 * r.standard_t(5, POINTS) + 0.45 * _correlated(r, 0.95),
}


def inject(values: Array, random: Random) -> Labelled:
    """None, one or two steps, up or down."""
    values = values.copy()
    changes: list[int] = []
    for place in random.integers(8, len(values) - 4, random.choice(3, p=[0.3, 0.5, 0.2])).tolist():
        if all(abs(place - other) >= 2 * MARGIN for other in changes):
            values[place:] *= random.choice(FACTORS) ** random.choice([-1, 1])
            changes.append(place)
    return Labelled(values.tolist(), changes)


def simulated(noise: Callable[[Random], Array], random: Random) -> list[Labelled]:
    scales = np.exp(random.uniform(np.log(0.003), np.log(0.05), SIMULATED_SERIES))
    return [inject(np.exp(scale * noise(random)), random) for scale in scales]


def quiet_stretches(path: Path) -> Iterator[Array]:
    """Those with no plain step of their own, which would count as a false alarm."""
    history = analyse_records(read_results(path, ImportOptions()).records)
    for key in history.series:
        trend = history.trend(key)
        values = trend.latency_us[trend.is_observed].astype(np.float64)
        for start in range(0, len(values) - FEWEST_POINTS + 1, POINTS):
            stretch = values[start : start + POINTS]
            if np.ptp(stretch) and _is_quiet(stretch):
                yield stretch


def _is_quiet(values: Array) -> bool:
    """By Mann-Whitney, not by the detector: no part of it ranks apart from the rest."""
    count = len(values)
    totals = np.concatenate([[0], np.cumsum(rankdata(values) - (count + 1) / 2)])
    start, stop = np.triu_indices(count + 1, 1)
    variance = np.maximum((stop - start) * (count - stop + start), 1) * (count + 1) / 12
    return bool(np.max(np.abs(totals[stop] - totals[start]) / np.sqrt(variance)) < QUIET_SIGMAS)


def count_hits(changes: Sequence[int], alarms: Sequence[int]) -> int:
    """Each alarm answers for at most one change."""
    unused = sorted(alarms)
    for change in sorted(changes):
        near = [alarm for alarm in unused if abs(alarm - change) <= MARGIN]
        if near:
            unused.remove(near[0])
    return len(alarms) - len(unused)


def report(name: str, cases: Sequence[Labelled]) -> bool:
    """True if the targets are met."""
    found = [change_points(case.values) for case in cases]
    hits = sum(count_hits(case.changes, own) for case, own in zip(cases, found, strict=True))
    alarms, changes = sum(map(len, found)), sum(len(case.changes) for case in cases)
    f1 = 2 * hits / max(alarms + changes, 1)
    false_alarms = 1000 * (alarms - hits) / max(sum(len(case.values) for case in cases), 1)
    print(
        f"{name:40} {len(cases):5} series  precision {hits / max(alarms, 1):.3f}  "
        f"recall {hits / max(changes, 1):.3f}  F1 {f1:.3f}  false alarms {false_alarms:.2f}/1000"
    )
    return f1 >= LEAST_F1 and false_alarms <= MOST_FALSE_ALARMS_PER_1000


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the change-point detector.")
    parser.add_argument("labelled", type=Path, nargs="?")
    parser.add_argument("--inject", type=Path, nargs="+", default=[], metavar="RESULTS")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    random = np.random.default_rng(given.seed)
    met = True
    if given.labelled:
        entries = json.loads(given.labelled.read_bytes())
        met = report(given.labelled.name, [Labelled(e["values"], e["changes"]) for e in entries])
    for path in given.inject:
        stretches = list(quiet_stretches(path)) * INJECTIONS_PER_STRETCH
        report(f"injected: {path.name}", [inject(stretch, random) for stretch in stretches])
    for name, noise in NOISES.items():
        report(f"simulated: {name}", simulated(noise, random))
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
