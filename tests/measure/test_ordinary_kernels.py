"""Things that people write, which a GPU takes and an x86 compiler or our runtime might not."""

import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.samples import NAIVE_MANIFEST, naive_files, with_faults

HABITS = {
    "unaligned": "*(float4*)(a + 1) = *(const float4*)(a + 1 + (K == 0))",
    "old_names": "*out *= hipBlockDim_x / N + hipThreadIdx_y",
    "no_lds": "extern __shared__ float lds[]; *(volatile float*)lds = sum",
}
ENDLESS_BUILD = """
constexpr long spin() { long sum = 0; while (sum >= 0) ++sum; return sum; }
static_assert(spin());
"""


def test_common_habits_pass_in_emulation_and_missing_dynamic_lds_does_not(repo):
    repo.write(naive_files('flags = ["-std=c++17"]\n' + with_faults(HABITS)))
    records = repo.perfsuite("run", "--arch", "gfx942", "--json").json["records"]
    assert [record["status"] for record in records] == ["pass", "pass", "crash"], records
    assert "raise the launch's dynamic_lds_bytes" in records[2]["reason"]


def test_ctrl_c_ends_a_build(repo):
    flag = "-fconstexpr-steps=2000000011"
    repo.write(naive_files(f'flags = ["{flag}"]\n{NAIVE_MANIFEST}', prefix=ENDLESS_BUILD))

    def is_compiling():
        found = subprocess.run(["grep", "-qsFe", flag, *commands()], check=False)
        return found.returncode == 0

    def commands():
        return list(Path("/proc").glob("[0-9]*/cmdline"))

    with subprocess.Popen([sys.executable, "-m", "perfsuite", "run"], cwd=repo.root) as run:
        while run.poll() is None and not is_compiling():
            time.sleep(0.1)
        run.send_signal(signal.SIGINT)
        try:
            assert run.wait(20) == 130
        finally:
            run.kill()
    assert not is_compiling()
