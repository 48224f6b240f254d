"""Usage: bench.py M N K. Checks the product, then prints a latency for each of several calls."""

import sys
import time

from matmul import matmul

CALLS = 10


def main() -> None:
    m, n, k = map(int, sys.argv[1:])
    a = [[i + 1] * k for i in range(m)]
    b = [[j + 2] * k for j in range(n)]
    # perfsuite cannot see a command's results, so the command must fail when they are wrong.
    if matmul(a, b) != [[(i + 1) * (j + 2) * k for j in range(n)] for i in range(m)]:
        sys.exit("the product is wrong")
    for _ in range(CALLS):
        started = time.perf_counter()
        matmul(a, b)
        print(f"Latency: {(time.perf_counter() - started) * 1e3:.4f} ms")


if __name__ == "__main__":
    main()
