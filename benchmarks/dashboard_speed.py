"""The dashboard in Chromium, beside `asv publish` on the same made-up history.

    python benchmarks/dashboard_speed.py [--commits 1000] [--series 2000] [--no-asv]

The first page counts from the start of the process to the overview's matrix on screen. Memory is
the server's peak, over every page and a second reading for a new result. Needs Linux and
`chromium` on the PATH. Exits 1 if a target is missed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from detect_speed import run_python
from playwright.sync_api import Page, sync_playwright

LEAST_SPEED_UP = 5
LONGEST_FILTER_S = 1.0
MOST_MEMORY_MB = 2000
_PATIENCE_MS = 600_000
_LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@dataclass(frozen=True)
class Wait:
    wall_s: float
    cpu_s: float  # the server's; the browser's is not in it

    def __str__(self) -> str:
        return f"{self.wall_s:7.2f} s wall {self.cpu_s:7.2f} s CPU"


class Server:
    def __init__(self, folder: Path) -> None:
        self.started = time.perf_counter()
        command = [sys.executable, "-m", "perfsuite", "dashboard", "--port=0", "--store=.perfsuite"]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.url = self.process.stdout.readline().split()[-1]

    def cpu_s(self) -> float:
        """With that of the children that it has waited for, which are git's."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def browse(folder: Path, page: Page, series: int) -> tuple[Wait, list[Wait], float]:
    """The first page, each change of filter, and the peak memory."""
    server = Server(folder)

    def timed(name: str, action: Callable[[], object], shown: str) -> Wait:
        start_s, start_cpu_s = time.perf_counter(), server.cpu_s()
        action()
        page.wait_for_function(shown)
        wait = Wait(time.perf_counter() - start_s, server.cpu_s() - start_cpu_s)
        print(f"{name:<28}{wait}", flush=True)
        return wait

    def filter_by(pattern: str, shown: str) -> Wait:
        page.get_by_label("Cases").fill(pattern)
        return timed(f"filter {pattern!r}", lambda: page.keyboard.press("Enter"), shown)

    def open_page(name: str, selector: str) -> None:
        link = page.get_by_role("link", name=name, exact=True)
        link.hover()
        timed(f"open {name}", link.click, f"document.querySelector('{selector}')")

    cells = "document.querySelectorAll('.matrix a[href*=trend]').length"
    try:
        page.goto(server.url)
        page.wait_for_function(f"{cells} > 0")
        first = Wait(time.perf_counter() - server.started, server.cpu_s())
        print(f"{'first page':<28}{first}", flush=True)
        everything = page.evaluate(cells)
        filters = [
            filter_by("gemm1:", f"{cells} == 25"),
            filter_by("M=128,", f"{cells} == {series // 5}"),
            filter_by("", f"{cells} == {everything}"),
        ]
        open_page("Trend", ".js-plotly-plot .point")
        open_page("Regressions", ".st-key-state")
        open_page("Compare", ".whisker")
        open_page("Winners", ".st-key-download-winners")
        open_page("Runners", ".js-plotly-plot")
        (folder / "new.csv").write_text("case,commit,latency_us,runner\nnew,new,1,newcomer\n")
        run_python("-m", "perfsuite", "import", "new.csv", folder=folder)
        timed("show a new result", lambda: None, "document.body.innerText.includes('newcomer')")
        return first, filters, server.peak_mb()
    finally:
        server.process.terminate()
        server.process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the dashboard beside asv publish.")
    parser.add_argument("--commits", type=int, default=1000)
    parser.add_argument("--series", type=int, default=2000, help="a multiple of 25, from 50 up")
    parser.add_argument("--no-asv", action="store_true", help="time the dashboard alone")
    given = parser.parse_args()
    if not (chromium := shutil.which("chromium")):
        parser.error("chromium is not on the PATH")
    if given.series < 50 or given.series % 25:
        parser.error("--series must be a multiple of 25, from 50 up")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "history"
        generator = str(Path(__file__).absolute().with_name("synthetic_history.py"))
        sizes = (f"--commits={given.commits}", f"--series={given.series}")
        run_python(
            generator, folder.name, *sizes, *["--no-asv"] * given.no_asv, folder=folder.parent
        )
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(
                executable_path=chromium, args=_LOOPBACK_ONLY
            ).new_page()
            page.set_default_timeout(_PATIENCE_MS)
            first, filters, peak_mb = browse(folder, page, given.series)
        print(f"{'peak memory':<28}{peak_mb:7.0f} MB", flush=True)
        met = max(wait.wall_s for wait in filters) < LONGEST_FILTER_S and peak_mb < MOST_MEMORY_MB
        if not given.no_asv:
            asv = run_python("-m", "asv", "publish", "--no-pull", folder=folder)
            print(f"{'asv publish':<28}{Wait(asv.wall_s, asv.cpu_s)}")
            speed_ups = (asv.wall_s / first.wall_s, asv.cpu_s / first.cpu_s)
            print(
                "The first page is {:.1f}x as fast by wall time, {:.1f}x by CPU time".format(
                    *speed_ups
                )
            )
            met = met and min(speed_ups) >= LEAST_SPEED_UP
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
