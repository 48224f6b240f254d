// Split-K's main pipeline: one K tile in LDS and the next in registers.
//
// The 2x4 waves share each quadrant of the output tile, and take the quadrants in turn. Once the
// last operands are in registers LDS is free, and the next K tile is written under the rest.
#pragma once

#include "tiles.h"

constexpr int WAVES_M = 2, WAVES_N = 4;
constexpr int THREADS = WAVES_M * WAVES_N * mma::LANES;
constexpr int STEP_K = 32;

constexpr int STEPS = BK / STEP_K;
constexpr int PITCH = BK + mma::ROW_PADDING<STEP_K>;
constexpr int HALF_M = BM / 2, HALF_N = BN / 2;
// A wave's blocks in one quadrant.
constexpr int BLOCKS_M = HALF_M / WAVES_M / mma::BLOCK, BLOCKS_N = HALF_N / WAVES_N / mma::BLOCK;
static_assert(BM % (2 * WAVES_M * mma::BLOCK) == 0 && BN % (2 * WAVES_N * mma::BLOCK) == 0);
static_assert(BK % STEP_K == 0);

class Pipeline {
 public:
  __device__ __forceinline__ Pipeline(Prefetch<BM, BK, THREADS> a, Prefetch<BN, BK, THREADS> b)
      : a_(a), b_(b) {}

  __device__ __forceinline__ void run(int first_tile, int end_tile) {
    __shared__ Lds lds;
    a_.load(first_tile);
    b_.load(first_tile);
    a_.write(lds.a);
    b_.write(lds.b);
    for (int next = first_tile + 1; next < end_tile; ++next) {
      a_.load(next);
      b_.load(next);
      multiply_tile</*REFILL=*/true>(lds);
    }
    multiply_tile</*REFILL=*/false>(lds);
  }

  // Calls visit(row, column, sums) for each of this wave's blocks of the output tile.
  template <class Visit>
  __device__ __forceinline__ void for_each_block(Visit visit) const {
#pragma unroll
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      const int half_m = quadrant / 2, half_n = quadrant % 2;
#pragma unroll
      for (int block = 0; block < BLOCKS_M * BLOCKS_N; ++block) {
        const int i = block / BLOCKS_N, j = block % BLOCKS_N;
        visit(half_m * HALF_M + row_ + i * mma::BLOCK, half_n * HALF_N + column_ + j * mma::BLOCK,
              sums_[half_m][half_n][i][j]);
      }
    }
  }

 private:
  struct alignas(16) Lds {
    bf16 a[BM][PITCH], b[BN][PITCH];
  };

  // A wave's rows of one half of a or b, over the whole K tile.
  template <int BLOCKS>
  struct Strip {
    mma::Fragment<STEP_K> fragments[STEPS][BLOCKS];

    __device__ __forceinline__ explicit Strip(const bf16 (*rows)[PITCH]) {
#pragma unroll
      for (int step = 0; step < STEPS; ++step) {
#pragma unroll
        for (int i = 0; i < BLOCKS; ++i) {
          fragments[step][i] = mma::read<STEP_K>(rows + i * mma::BLOCK, step * STEP_K);
        }
      }
    }
  };

  template <bool REFILL>
  __device__ __forceinline__ void multiply_tile(Lds& lds) {
    lds_barrier();  // the tile is written
    const Strip<BLOCKS_M> top(lds.a + row_);
    const Strip<BLOCKS_N> left(lds.b + column_), right(lds.b + HALF_N + column_);
    const Strip<BLOCKS_M> bottom(lds.a + HALF_M + row_);
    mma::pin_schedule();
    multiply_quadrant(top, left, sums_[0][0]);
    multiply_quadrant(top, right, sums_[0][1]);
    if constexpr (REFILL) {
      mma::pin_schedule();
      lds_barrier();  // the tile is read
    }
    multiply_quadrant(bottom, left, sums_[1][0]);
    if constexpr (REFILL) {
      mma::pin_schedule();
      a_.write(lds.a);
      b_.write(lds.b);
      mma::pin_schedule();
    }
    multiply_quadrant(bottom, right, sums_[1][1]);
    mma::pin_schedule();
  }

  static __device__ __forceinline__ void multiply_quadrant(
      const Strip<BLOCKS_M>& a, const Strip<BLOCKS_N>& b,
      mma::Accumulator (&sums)[BLOCKS_M][BLOCKS_N]) {
#pragma unroll
    for (int step = 0; step < STEPS; ++step) {
#pragma unroll
      for (int block = 0; block < BLOCKS_M * BLOCKS_N; ++block) {
        const int i = block / BLOCKS_N, j = block % BLOCKS_N;
        mma::multiply(a.fragments[step][i], b.fragments[step][j], sums[i][j]);
      }
    }
  }

  Prefetch<BM, BK, THREADS> a_;
  Prefetch<BN, BK, THREADS> b_;
  // This wave's corner within each quadrant.
  const int row_ = mma::wave() / WAVES_N * BLOCKS_M * mma::BLOCK;
  const int column_ = mma::wave() % WAVES_N * BLOCKS_N * mma::BLOCK;
  mma::Accumulator sums_[2][2][BLOCKS_M][BLOCKS_N] = {};
};
