// c[M,N] = a[M,K] . b[N,K] transposed, for skinny outputs, in one launch and with no atomics.
//
// A workgroup owns one small tile of c, and its waves share K: wave w takes K tiles w, w + WAVES
// and so on. Each wave stages through LDS of its own, so the K loop has no barrier. At the end the
// partial sums meet in LDS and are added in the order of the waves.
#include <hip/hip_runtime.h>

#include "tiles.h"

constexpr int STEP_K = 16;
constexpr int LDS_LIMIT_BYTES = 64 * 1024;

constexpr int PITCH = BK + mma::ROW_PADDING<STEP_K>;
constexpr int BLOCKS_M = BM / mma::BLOCK, BLOCKS_N = BN / mma::BLOCK;
constexpr int BLOCKS = BLOCKS_M * BLOCKS_N;
static_assert(BM % mma::BLOCK == 0 && BN % mma::BLOCK == 0 && BK % STEP_K == 0);
static_assert(BLOCKS <= WAVES, "each block needs a wave to add it up");

struct Stage {
  bf16 a[BM][PITCH], b[BN][PITCH];
};
using Partials = mma::Accumulator[WAVES][BLOCKS][mma::LANES];

// Where both do not fit, the partial sums take the stages' place, at the price of a barrier.
constexpr bool OVERLAID = sizeof(Stage[WAVES]) + sizeof(Partials) > LDS_LIMIT_BYTES;
constexpr int PARTIALS_OFFSET_BYTES = OVERLAID ? 0 : sizeof(Stage[WAVES]);
constexpr int LDS_BYTES = sizeof(Stage[WAVES]) + (OVERLAID ? 0 : sizeof(Partials));
static_assert(PARTIALS_OFFSET_BYTES + sizeof(Partials) <= LDS_BYTES);

static __device__ __forceinline__ void multiply_tile(const Stage& stage,
                                                     mma::Accumulator (&sums)[BLOCKS]) {
#pragma unroll
  for (int k = 0; k < BK; k += STEP_K) {
#pragma unroll
    for (int block = 0; block < BLOCKS; ++block) {
      mma::multiply(mma::read<STEP_K>(stage.a + block / BLOCKS_N * mma::BLOCK, k),
                    mma::read<STEP_K>(stage.b + block % BLOCKS_N * mma::BLOCK, k), sums[block]);
    }
  }
}

extern "C" __global__ void __launch_bounds__(WAVES* mma::LANES)
    wavek(const bf16* __restrict__ a, const bf16* __restrict__ b, bf16* __restrict__ c, int M,
          int N, int K) {
  alignas(16) __shared__ char lds[LDS_BYTES];
  const int wave = mma::wave();
  Stage& stage = reinterpret_cast<Stage*>(lds)[wave];
  Partials& partials = *reinterpret_cast<Partials*>(lds + PARTIALS_OFFSET_BYTES);

  const int first_m = blockIdx.y * BM, first_n = blockIdx.x * BN, tiles = K / BK;
  Prefetch<BM, BK, mma::LANES> next_a(a, first_m, M, K);
  Prefetch<BN, BK, mma::LANES> next_b(b, first_n, N, K);
  const auto load = [&](int tile) {
    if (tile >= tiles) return;
    next_a.load(tile);
    next_b.load(tile);
  };

  mma::Accumulator sums[BLOCKS] = {};
  load(wave);
  for (int tile = wave; tile < tiles; tile += WAVES) {
    next_a.write(stage.a);
    next_b.write(stage.b);
    load(tile + WAVES);
    wave_barrier();
    multiply_tile(stage, sums);
    wave_barrier();
  }

  if constexpr (OVERLAID) lds_barrier();  // the stages are read
#pragma unroll
  for (int block = 0; block < BLOCKS; ++block) partials[wave][block][mma::lane()] = sums[block];
  lds_barrier();  // the partial sums are written

  if (const int block = wave; block < BLOCKS) {
    mma::Accumulator total = partials[0][block][mma::lane()];
#pragma unroll
    for (int other = 1; other < WAVES; ++other) total += partials[other][block][mma::lane()];
    store_block(total, c, first_m + block / BLOCKS_N * mma::BLOCK,
                first_n + block % BLOCKS_N * mma::BLOCK, M, N);
  }
}
