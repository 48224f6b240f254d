"""`perfsuite detect` beside `asv publish` on the same made-up history, as whole processes.

    python benchmarks/detect_speed.py [--commits 1000] [--series 500] [--no-growth]

Then `detect` alone on ten times the series. Both tools can use several cores, so wall time and
CPU time are both compared. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

LEAST_SPEED_UP = 5
MOST_MEMORY_MB = 1000
GROWTH, MOST_GROWTH_IN_COST = 10, 11


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float  # its children's too
    peak_mb: float  # of its largest process
    output: bytes

    def __str__(self) -> str:
        return f"{self.wall_s:6.1f} s wall {self.cpu_s:6.1f} s CPU {self.peak_mb:6.0f} MB"


def run_python(*arguments: str, folder: Path) -> Cost:
    environment = {name: value for name, value in os.environ.items() if name != "PERFSUITE_STORE"}
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        command = [sys.executable, *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=output, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(arguments)} failed:\n{output.read().decode()}")
        return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def detect(folder: Path, commits: int, series: int, *options: str) -> Cost:
    # In a process of its own, or its memory would count towards the peak of ours that follow.
    generator = str(Path(__file__).absolute().with_name("synthetic_history.py"))
    sizes = (f"--commits={commits}", f"--series={series}")
    run_python(generator, folder.name, *sizes, *options, folder=folder.parent)
    cost = run_python("-m", "perfsuite", "detect", "--json", folder=folder)
    found = json.loads(cost.output)
    counts = f"{len(found['changes']):,} steps in {len(found['findings']):,} findings"
    print(f"detect       {commits:,} x {series:<6,} {cost}  {counts}", flush=True)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description="Time perfsuite detect beside asv publish.")
    parser.add_argument("--commits", type=int, default=1000)
    parser.add_argument("--series", type=int, default=500)
    parser.add_argument("--no-growth", action="store_true", help="skip the tenfold history")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "history"
        ours = detect(folder, given.commits, given.series)
        theirs = run_python("-m", "asv", "publish", "--no-pull", folder=folder)
        print(f"asv publish  {given.commits:,} x {given.series:<6,} {theirs}")
        speed_ups = (theirs.wall_s / ours.wall_s, theirs.cpu_s / ours.cpu_s)
        print("detect is {:.1f}x as fast by wall time, {:.1f}x by CPU time".format(*speed_ups))
        met = min(speed_ups) >= LEAST_SPEED_UP and ours.peak_mb < MOST_MEMORY_MB
        if not given.no_growth:
            big = detect(folder.with_name("big"), given.commits, GROWTH * given.series, "--no-asv")
            growth = (big.cpu_s / ours.cpu_s, big.peak_mb / ours.peak_mb)
            print(
                "{}x the records: {:.1f}x the CPU time, {:.1f}x the memory".format(GROWTH, *growth)
            )
            met = met and max(growth) <= MOST_GROWTH_IN_COST
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
