"""Wall time per small case with a warm build cache, and `perfsuite --help` beside `asv --help`."""

import statistics
import subprocess
import sys
import time

from scratch_project import matmul_files, scratch_project

SMALL_SHAPES = [(m, n, 512) for m in range(32, 352, 32) for n in range(64, 704, 64)]
HELP_RUNS = 15


def help_s(module: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", module, "--help"], check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    pairs = [(help_s("perfsuite"), help_s("asv")) for _ in range(HELP_RUNS)]
    ours_s, asv_s = (statistics.median(side) for side in zip(*pairs, strict=True))
    print(f"--help: perfsuite {ours_s:.3f} s, asv {asv_s:.3f} s, ratio {ours_s / asv_s:.2f}")

    with scratch_project() as project:
        project.perfsuite("init")
        project.commit(matmul_files(SMALL_SHAPES))
        (first,) = project.perfsuite("run", "-k", "M=32,N=64,")["records"]  # warms the cache
        for command in (("perfsuite", "run"), ("asv", "run", "HEAD")):
            started = time.perf_counter()
            project.run(*command).check_returncode()
            per_case_s = (time.perf_counter() - started) / len(SMALL_SHAPES)
            print(f"{' '.join(command)}: {per_case_s:.3f} s a case, over {len(SMALL_SHAPES)} cases")
    print(f"on {first['machine']['device']}")


if __name__ == "__main__":
    main()
