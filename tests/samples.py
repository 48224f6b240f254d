"""Small kernels for tests to run, and to break."""

from tests.scratch import PROJECT

# One thread for each element. FAULT is code that runs after the right answer is stored.
NAIVE_GEMM = """\
#include <hip/hip_runtime.h>
#ifndef FAULT
#define FAULT
#endif
#ifndef REPEATS
#define REPEATS 1
#endif
__device__ int launches;

extern "C" __global__ void gemm(float* a, const float* b, float* c, int M, int N, int K) {
  const int m = blockIdx.x, n = threadIdx.x;
  const bool is_last = m == M - 1 && n == N - 1;
  float* out = &c[m * N + n];
  const float before = *out;
  float sum = 0;
  for (int repeat = 0; repeat < REPEATS; ++repeat) {
    sum = 0;
    for (int k = 0; k < K; ++k) sum += ((volatile float*)a)[m * K + k] * b[n * K + k];
  }
  *out = sum;
  if (is_last) {
    ++launches;
    FAULT;
  }
}
"""

NAIVE_MANIFEST = """\
op = "gemm"
source = "naive.hip"
archs = ["any"]
dtypes = { a = "f32", b = "f32", c = "f32" }
shapes = [{ M = 8, N = 16, K = 32 }]

[[launch]]
entry = "gemm"
grid = ["M"]
block = ["N"]
args = ["a", "b", "c", "M", "N", "K"]
"""

QUICK_SETTINGS = "[measure]\nbudget_s = 0.01\ncache = 'warm'\n"


def naive_files(manifest=NAIVE_MANIFEST, *, prefix=""):
    return {
        "kernels/naive.hip": prefix + NAIVE_GEMM,
        "kernels/naive.toml": manifest,
        "perfsuite.toml": QUICK_SETTINGS,
    }


def with_faults(faults):
    """A variant for each fault, by name."""
    lines = [f"{name} = {{ FAULT = '{code}' }}" for name, code in faults.items()]
    return "\n".join([NAIVE_MANIFEST, "[variants]", *lines])


def portable_files():
    folder = PROJECT / "kernels/portable"
    return {f"kernels/portable/{path.name}": path.read_text() for path in folder.iterdir()}
