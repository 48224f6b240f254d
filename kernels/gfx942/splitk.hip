// c[M,N] = a[M,K] . b[N,K] transposed, for outputs too small to fill the device with tiles.
//
// Several workgroups share each tile of c. Each takes a stretch of K and writes its partial sums to
// a workspace [split][M][N]. A second launch adds them in the order of the splits, so the result
// repeats bit for bit.
#include <hip/hip_runtime.h>

#if EM3EN4
#include "splitk_em3en4.h"
#else
#include "splitk_quadrants.h"
#endif

#if BF16_WORKSPACE
using Partial = bf16;
#else
using Partial = float;
#endif

#if BF16_OUTPUT
using Output = bf16;
#else
using Output = float;
#endif

static_assert(BF16_OUTPUT || !BF16_WORKSPACE,
              "a bf16 workspace needs a bf16 output: f32 would promise digits that it has lost");

constexpr int REDUCE_THREADS = 256;

extern "C" __global__ void __launch_bounds__(THREADS)
    splitk_multiply(const bf16* __restrict__ a, const bf16* __restrict__ b,
                    Partial* __restrict__ partials, int M, int N, int K, int k_tiles_per_split) {
  const int split = blockIdx.z;
  const int first_tile = split * k_tiles_per_split;
  const int end_tile = split + 1 == gridDim.z ? K / BK : first_tile + k_tiles_per_split;
  const int first_m = blockIdx.y * BM, first_n = blockIdx.x * BN;

  Pipeline pipeline({a, first_m, M, K}, {b, first_n, N, K});
  pipeline.run(first_tile, end_tile);
  pipeline.for_each_block([&](int row, int column, mma::Accumulator sums) {
    store_block(sums, partials + size_t(split) * M * N, first_m + row, first_n + column, M, N);
  });
}

extern "C" __global__ void __launch_bounds__(REDUCE_THREADS)
    splitk_reduce(const Partial* __restrict__ partials, Output* __restrict__ c, int M, int N,
                  int splits) {
  const size_t elements = size_t(M) * N;
  const size_t first = (size_t(blockIdx.x) * REDUCE_THREADS + threadIdx.x) * mma::RUN;
  if (first >= elements) return;

  float sums[mma::RUN] = {};
#pragma unroll 4
  for (int split = 0; split < splits; ++split) {
    const auto run = *reinterpret_cast<const Run<Partial>*>(partials + split * elements + first);
#pragma unroll
    for (int i = 0; i < mma::RUN; ++i) sums[i] += static_cast<float>(run.values[i]);
  }
  store_run(c + first, sums);
}
