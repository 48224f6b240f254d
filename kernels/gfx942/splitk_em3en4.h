// Split-K's deep pipeline, named for the 3x4 blocks that each of 2x2 waves holds of the transposed
// output tile. One K tile fills LDS, and global loads run two tiles ahead of it: between the tile's
// last MFMAs, each prefetched piece is written to LDS and its registers are loaded again at once.
#pragma once

#include "tiles.h"

constexpr int WAVES_M = 2, WAVES_N = 2;
constexpr int THREADS = WAVES_M * WAVES_N * mma::LANES;
constexpr int STEP_K = 32;

constexpr int STEPS = BK / STEP_K;
constexpr int PITCH = BK + mma::ROW_PADDING<STEP_K>;
constexpr int BLOCKS_M = BM / WAVES_M / mma::BLOCK, BLOCKS_N = BN / WAVES_N / mma::BLOCK;
constexpr int BLOCKS = BLOCKS_M * BLOCKS_N;
static_assert(BM % (WAVES_M * mma::BLOCK) == 0 && BN % (WAVES_N * mma::BLOCK) == 0);
static_assert(BK % STEP_K == 0);

class Pipeline {
  using PrefetchA = Prefetch<BM, BK, THREADS>;
  using PrefetchB = Prefetch<BN, BK, THREADS>;

 public:
  __device__ __forceinline__ Pipeline(PrefetchA a, PrefetchB b) : a_(a), b_(b) {}

  __device__ __forceinline__ void run(int first_tile, int end_tile) {
    __shared__ Lds lds;
    a_.load(first_tile);
    b_.load(first_tile);
    a_.write(lds.a);
    b_.write(lds.b);
    if (first_tile + 1 < end_tile) {
      a_.load(first_tile + 1);
      b_.load(first_tile + 1);
      for (int tile = first_tile; tile + 2 < end_tile; ++tile) multiply_tile<2>(lds, tile);
      multiply_tile<1>(lds, end_tile - 2);
    }
    multiply_tile<0>(lds, end_tile - 1);
  }

  // Calls visit(row, column, sums) for each of this wave's blocks of the output tile.
  template <class Visit>
  __device__ __forceinline__ void for_each_block(Visit visit) const {
#pragma unroll
    for (int block = 0; block < BLOCKS; ++block) {
      visit(row_ + block / BLOCKS_N * mma::BLOCK, column_ + block % BLOCKS_N * mma::BLOCK,
            sums_[block]);
    }
  }

 private:
  static constexpr int PIECES = PrefetchA::PIECES + PrefetchB::PIECES;

  struct alignas(16) Lds {
    bf16 a[BM][PITCH], b[BN][PITCH];
  };

  struct Operands {
    mma::Fragment<STEP_K> a[BLOCKS_M], b[BLOCKS_N];
  };

  // AHEAD says how many tiles follow this one, up to the two that are prefetched.
  template <int AHEAD>
  __device__ __forceinline__ void multiply_tile(Lds& lds, int tile) {
    lds_barrier();  // the tile is written
    Operands current = read(lds, 0);
#pragma unroll
    for (int step = 1; step < STEPS; ++step) {
      const Operands next = read(lds, step);
      mma::pin_schedule();
      multiply(current, 0, BLOCKS);
      mma::pin_schedule();
      current = next;
    }
    if constexpr (AHEAD > 0) lds_barrier();  // the tile is read
#pragma unroll
    for (int piece = 0; piece < PIECES; ++piece) {
      if (piece < PrefetchA::PIECES) {
        advance<AHEAD>(a_, lds.a, piece, tile);
      } else {
        advance<AHEAD>(b_, lds.b, piece - PrefetchA::PIECES, tile);
      }
      multiply(current, piece * BLOCKS / PIECES, (piece + 1) * BLOCKS / PIECES);
      mma::pin_schedule();
    }
  }

  template <int AHEAD, class Stream>
  static __device__ __forceinline__ void advance(Stream& stream, bf16 (*lds)[PITCH], int piece,
                                                 int tile) {
    if constexpr (AHEAD > 0) stream.write(lds, piece);
    if constexpr (AHEAD > 1) stream.load(tile + 2, piece);
  }

  __device__ __forceinline__ Operands read(const Lds& lds, int step) const {
    Operands operands;
#pragma unroll
    for (int i = 0; i < BLOCKS_M; ++i) {
      operands.a[i] = mma::read<STEP_K>(lds.a + row_ + i * mma::BLOCK, step * STEP_K);
    }
#pragma unroll
    for (int j = 0; j < BLOCKS_N; ++j) {
      operands.b[j] = mma::read<STEP_K>(lds.b + column_ + j * mma::BLOCK, step * STEP_K);
    }
    return operands;
  }

  __device__ __forceinline__ void multiply(const Operands& operands, int first_block,
                                           int end_block) {
#pragma unroll
    for (int block = 0; block < BLOCKS; ++block) {
      if (first_block <= block && block < end_block) {
        mma::multiply(operands.a[block / BLOCKS_N], operands.b[block % BLOCKS_N], sums_[block]);
      }
    }
  }

  PrefetchA a_;
  PrefetchB b_;
  // This wave's corner within the output tile.
  const int row_ = mma::wave() / WAVES_N * BLOCKS_M * mma::BLOCK;
  const int column_ = mma::wave() % WAVES_N * BLOCKS_N * mma::BLOCK;
  mma::Accumulator sums_[BLOCKS] = {};
};
