// What both pipelines share: a workgroup's tile, its way through LDS, and a wave's part of it.
//
// A K tile is four halves of 128 rows: A0, A1, B0 and B1. Each pair of an A and a B half makes a
// quadrant of the output, and a wave owns one block in each quadrant.
#pragma once

#include <gfx950.h>

using namespace gfx950;

constexpr int TILE = 256, TILE_K = MFMA_K;
constexpr int STAGES = 2;
constexpr int WAVES_M = 2, WAVES_N = WAVES / WAVES_M;

constexpr int THREADS = WAVES * WAVE_SIZE;
constexpr int HALF_ROWS = TILE / 2;
constexpr int BLOCK_M = HALF_ROWS / WAVES_M, BLOCK_N = HALF_ROWS / WAVES_N;
constexpr int MFMAS_M = BLOCK_M / MFMA_SIDE, MFMAS_N = BLOCK_N / MFMA_SIDE;

constexpr int HALF_BYTES = HALF_ROWS * TILE_K;
constexpr int STAGE_BYTES = 4 * HALF_BYTES;
constexpr int LDS_BYTES = STAGES * STAGE_BYTES;
constexpr int PIECES_PER_ROW = TILE_K / LANE_BYTES;
constexpr int ROWS_PER_LOAD = WAVE_SIZE / PIECES_PER_ROW;
constexpr int LOADS_PER_HALF = HALF_ROWS / ROWS_PER_LOAD / WAVES;  // by each wave

enum Half { A0, A1, B0, B1 };

// The last two K tiles have less to fetch, so each pipeline peels them off its loop.
enum Position { STEADY, NEXT_TO_LAST, LAST };

// A wave's rows of one half, as MFMA operands.
template <int MFMAS>
struct Fragments {
  static constexpr int READS = 2 * MFMAS;
  Fp8x16 pieces[READS];

  __device__ __forceinline__ Fp8x32 operator[](int index) const {
    return __builtin_shufflevector(pieces[2 * index], pieces[2 * index + 1], 0, 1, 2, 3, 4, 5, 6,
                                   7);
  }
};
using FragmentsA = Fragments<MFMAS_M>;
using FragmentsB = Fragments<MFMAS_N>;

struct Block {
  static constexpr int MFMAS = MFMAS_M * MFMAS_N;
  Floatx4 sums[MFMAS_M][MFMAS_N] = {};

  // With b as the first operand, a lane's four sums are neighbours in a row of c.
  __device__ __forceinline__ void multiply_one(int index, const FragmentsA& a,
                                               const FragmentsB& b) {
    const int i = index / MFMAS_N, j = index % MFMAS_N;
    sums[i][j] = mfma(b[j], a[i], sums[i][j]);
  }
};

// The two K tiles in LDS.
class Stages {
 public:
  __device__ __forceinline__ Stages(char* lds, const char* a, const char* b, int K)
      : lds_(lds), a_(make_buffer(a, TILE * K)), b_(make_buffer(b, TILE * K)), K_(K) {}

  // A direct load fills LDS in lane order, so it is the source that is swizzled.
  __device__ __forceinline__ void load_one(int index, Half half, int k_tile) const {
    const int row = wave_ * ROWS_PER_LOAD + lane_ / PIECES_PER_ROW;
    const int lane_offset = row * K_ + swizzled(row, lane_ % PIECES_PER_ROW);
    const int skipped_rows = index * WAVES * ROWS_PER_LOAD;
    const int wave_offset = (half % 2 * HALF_ROWS + skipped_rows) * K_ + k_tile * TILE_K;
    char* to = start(half, k_tile) + (skipped_rows + wave_ * ROWS_PER_LOAD) * TILE_K;
    load_to_lds(to, half < B0 ? a_ : b_, lane_offset, wave_offset);
  }

  __device__ __forceinline__ void load(Half half, int k_tile) const {
#pragma unroll
    for (int index = 0; index < LOADS_PER_HALF; ++index) load_one(index, half, k_tile);
  }

  template <int MFMAS>
  __device__ __forceinline__ void read_one(int index, Fragments<MFMAS>& to, Half half,
                                           int k_tile) const {
    const int first_row = half < B0 ? wave_ / WAVES_N * BLOCK_M : wave_ % WAVES_N * BLOCK_N;
    const int row = lane_ % MFMA_SIDE, piece = lane_ / MFMA_SIDE + index % 2 * 4;
    const char* from = start(half, k_tile) + (first_row + row) * TILE_K + swizzled(row, piece);
    to.pieces[index] = *(const Fp8x16*)(from + index / 2 * MFMA_SIDE * TILE_K);
  }

  template <int MFMAS>
  __device__ __forceinline__ void read(Fragments<MFMAS>& to, Half half, int k_tile) const {
#pragma unroll
    for (int index = 0; index < to.READS; ++index) read_one(index, to, half, k_tile);
  }

 private:
  // Where in its row a piece is kept, so that the lanes of a read meet in no bank. The mapping is
  // its own inverse, and repeats every 16 rows.
  static __device__ __forceinline__ int swizzled(int row, int piece) {
    return (piece ^ row % 16 / 2) * LANE_BYTES;
  }

  __device__ __forceinline__ char* start(Half half, unsigned k_tile) const {
    return lds_ + k_tile % STAGES * STAGE_BYTES + half * HALF_BYTES;
  }

  char* const lds_;
  const Buffer a_, b_;
  const int K_;
  const unsigned wave_ = wave_index(), lane_ = lane_index();
};

// The workgroup's tile of c.
class Output {
 public:
  __device__ __forceinline__ Output(__bf16* tile, int N) : tile_(tile), N_(N) {}

  __device__ __forceinline__ void store(const Block& block, Half a, Half b) const {
    const unsigned wave = wave_index(), lane = lane_index();
    const int m = (a - A0) * HALF_ROWS + wave / WAVES_N * BLOCK_M + lane % MFMA_SIDE;
    const int n = (b - B0) * HALF_ROWS + wave % WAVES_N * BLOCK_N + lane / MFMA_SIDE * 4;
#pragma unroll
    for (int i = 0; i < MFMAS_M; ++i) {
      __bf16* row = tile_ + size_t(m + i * MFMA_SIDE) * N_ + n;
#pragma unroll
      for (int j = 0; j < MFMAS_N; ++j) {
        *(Bf16x4*)(row + j * MFMA_SIDE) = __builtin_convertvector(block.sums[i][j], Bf16x4);
      }
    }
  }

 private:
  __bf16* const tile_;
  const int N_;
};
