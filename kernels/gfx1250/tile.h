// A workgroup's tile, the ring of LDS stages that its inputs pass through, and a wave's block of
// it.
#pragma once

#include <gfx1250.h>

using namespace gfx1250;

constexpr int TILE_K = 128;
constexpr int PAD_BYTES = 16;  // after each row in LDS, to spread a read over the banks

constexpr int THREADS = WAVES_M * WAVES_N * WAVE_SIZE;
constexpr int STEPS = TILE_K / WMMA_K;
constexpr int BLOCK_M = TILE_M / WAVES_M, BLOCK_N = TILE_N / WAVES_N;
constexpr int WMMAS_M = BLOCK_M / WMMA_SIDE, WMMAS_N = BLOCK_N / WMMA_SIDE;

constexpr int ROW_BYTES = TILE_K * sizeof(__bf16);
constexpr int PITCH_BYTES = ROW_BYTES + PAD_BYTES;
constexpr int STAGE_BYTES = ((TILE_M + TILE_N) * PITCH_BYTES + 1023) / 1024 * 1024;
constexpr int LDS_BYTES = STAGES * STAGE_BYTES;

static_assert(WMMAS_M * WMMA_SIDE * WAVES_M == TILE_M && WMMAS_N * WMMA_SIDE * WAVES_N == TILE_N);
static_assert(WAVES_M * WAVES_N >= 2, "one wave loads a, and another b");
static_assert(STAGES >= 2 && STAGES - 1 <= 10, "a wave may have 10 transfers in flight");
static_assert(TILE_M * TILE_N * sizeof(__bf16) <= LDS_BYTES, "the result leaves through LDS");

// The row and column of the tile at which a wave's block starts.
__device__ __forceinline__ int block_row(unsigned wave) { return wave / WAVES_N * BLOCK_M; }
__device__ __forceinline__ int block_column(unsigned wave) { return wave % WAVES_N * BLOCK_N; }

// What a wave multiplies in one step along K.
struct Step {
  Bf16x16 a[WMMAS_M], b[WMMAS_N];
};

// A stage holds one K tile: the rows of a, then those of b.
class Ring {
 public:
  // Wave 0 loads a and wave 1 loads b, each given for the first K tile.
  __device__ __forceinline__ Ring(char* lds, const Transfer& a, const Transfer& b)
      : lds_(lds), own_(wave_ == 0 ? a : b), k_tiles_((a.valid_columns + TILE_K - 1) / TILE_K) {}

  __device__ __forceinline__ int k_tiles() const { return k_tiles_; }

  __device__ __forceinline__ void load(int k_tile) const {
    if (wave_ > 1 || k_tile >= k_tiles_) return;
    Transfer transfer = own_;
    transfer.first += k_tile * TILE_K;
    transfer.valid_columns -= k_tile * TILE_K;
    transfer.load_to<ROW_BYTES, PAD_BYTES>(stage(k_tile) + wave_ * TILE_M * PITCH_BYTES);
  }

  // Afterwards the tile may be read, and the stage of the one before may be refilled.
  __device__ __forceinline__ void wait_for(int k_tile) const {
    constexpr int NEWER_TILES = STAGES - 2;
    if (k_tile + NEWER_TILES < k_tiles_) {
      wait_for_transfers<NEWER_TILES>();
    } else {
      wait_for_transfers<0>();
    }
    // Meeting once a lap keeps a cluster's workgroups close enough to share their loads.
    if (CLUSTER_N > 1 && k_tile % STAGES == STAGES - 1) {
      cluster_barrier();
    } else {
      barrier();
    }
  }

  __device__ __forceinline__ Step read(int k_tile, int step) const {
    Step result;
#pragma unroll
    for (int i = 0; i < WMMAS_M; ++i) {
      result.a[i] = fragment(k_tile, step, block_row(wave_) + i * WMMA_SIDE);
    }
#pragma unroll
    for (int j = 0; j < WMMAS_N; ++j) {
      result.b[j] = fragment(k_tile, step, TILE_M + block_column(wave_) + j * WMMA_SIDE);
    }
    pin_schedule();
    return result;
  }

 private:
  __device__ __forceinline__ char* stage(unsigned k_tile) const {
    return lds_ + k_tile % STAGES * STAGE_BYTES;
  }

  __device__ __forceinline__ Bf16x16 fragment(int k_tile, int step, int first_row) const {
    const char* row = stage(k_tile) + (first_row + lane_index() % WMMA_SIDE) * PITCH_BYTES;
    const Bf16x8* piece = (const Bf16x8*)row + step * 4 + lane_index() / WMMA_SIDE;
    return __builtin_shufflevector(piece[0], piece[2], 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13,
                                   14, 15);
  }

  const int wave_ = wave_index();
  char* const lds_;
  const Transfer own_;
  const int k_tiles_;
};

class Block {
 public:
  // With b as the first operand, a lane's eight sums are neighbours in a row of c.
  __device__ __forceinline__ void multiply(const Step& step) {
#pragma unroll
    for (int i = 0; i < WMMAS_M; ++i) {
#pragma unroll
      for (int j = 0; j < WMMAS_N; ++j) sums_[i][j] = wmma(step.b[j], step.a[i], sums_[i][j]);
    }
    pin_schedule();
  }

  __device__ __forceinline__ void write_to(__bf16* tile) const {
    const int m = block_row(wave_index()) + lane_index() % WMMA_SIDE;
    const int n = block_column(wave_index()) + lane_index() / WMMA_SIDE * 8;
#pragma unroll
    for (int i = 0; i < WMMAS_M; ++i) {
      __bf16* row = tile + (m + i * WMMA_SIDE) * TILE_N + n;
#pragma unroll
      for (int j = 0; j < WMMAS_N; ++j) {
        *(Bf16x8*)(row + j * WMMA_SIDE) = __builtin_convertvector(sums_[i][j], Bf16x8);
      }
    }
  }

 private:
  Floatx8 sums_[WMMAS_M][WMMAS_N] = {};
};
