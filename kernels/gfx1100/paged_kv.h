// How a tile of 32 keys gets from the paged cache to WMMA operands. gfx1100 cannot load straight
// to LDS, so K and V both pass through registers.
#pragma once

#include <gfx1100_wmma.h>

constexpr int HEAD_SIZE = 128;
constexpr int TILE_KEYS = 32;
constexpr int WAVES = 8;
constexpr int THREADS = WAVES * wmma::LANES;

constexpr int PIECE = 4;  // the elements that a thread moves at a time
using Piece = wmma::Bits<PIECE>;
constexpr int THREADS_PER_KEY = THREADS / TILE_KEYS;

// One KV head of one sequence, in a cache laid out as [page][slot][KV head][dimension].
struct PageTable {
  const int* pages;
  int keys, log2_page_size, kv_heads, kv_head;

  // The row of HEAD_SIZE elements that holds this thread's key of a tile. Keys past the end
  // repeat the last, so a slot that was never filled is never read.
  __device__ __forceinline__ unsigned row_for_tile(int first_key) const {
    const int key = min(first_key + int(threadIdx.x / THREADS_PER_KEY), keys - 1);
    const unsigned page = pages[key >> log2_page_size], slot = key & ((1 << log2_page_size) - 1);
    return ((page << log2_page_size) + slot) * kv_heads + kv_head;
  }
};

__device__ __forceinline__ Piece load_piece(const short* cache, unsigned row, int dimension) {
  return *reinterpret_cast<const Piece*>(cache + size_t(row) * HEAD_SIZE + dimension);
}

// K lies in LDS as slices of 32 keys by 32 dimensions. A thread carries one piece of each.
class KeyTile {
  static constexpr int SLICE = THREADS_PER_KEY * PIECE, SLICES = HEAD_SIZE / SLICE;

 public:
  // The padding spreads the 16 rows of a fragment over all the banks.
  using Lds = Piece[SLICES][TILE_KEYS][SLICE / PIECE + 1];

  __device__ __forceinline__ void load(const short* cache, unsigned row) {
#pragma unroll
    for (int slice = 0; slice < SLICES; ++slice) {
      pieces_[slice] =
          load_piece(cache, row, slice * SLICE + threadIdx.x % THREADS_PER_KEY * PIECE);
    }
  }

  __device__ __forceinline__ void write(Lds& lds) const {
#pragma unroll
    for (int slice = 0; slice < SLICES; ++slice) {
      lds[slice][threadIdx.x / THREADS_PER_KEY][threadIdx.x % THREADS_PER_KEY] = pieces_[slice];
    }
  }

  // 16 keys by 16 dimensions.
  static __device__ __forceinline__ wmma::Fragment read(const Lds& lds, int key, int dimension) {
    const Piece* row =
        &lds[dimension / SLICE][key + wmma::lane_in_half()][dimension % SLICE / PIECE];
    wmma::Fragment fragment;
    fragment.lo.lo = row[0], fragment.lo.hi = row[1];
    fragment.hi.lo = row[2], fragment.hi.hi = row[3];
    return fragment;
  }

 private:
  Piece pieces_[SLICES];
};

// V lies in LDS transposed, in blocks of 8 dimensions by 8 keys. A thread carries 4 dimensions of
// the 4 keys that its wave has looked up, and transposes them in registers.
class ValueTile {
  static constexpr int SIDE = 8;
  static_assert(WAVES * PIECE == TILE_KEYS && wmma::LANES * PIECE == HEAD_SIZE);

 public:
  // A ninth line pads each block, which spreads a wave's writes over the banks.
  using Lds = wmma::Bits<SIDE>[TILE_KEYS / SIDE][HEAD_SIZE / SIDE][SIDE + 1];

  __device__ __forceinline__ void load(const short* cache, unsigned row) {
#pragma unroll
    for (int i = 0; i < PIECE; ++i) {
      pieces_[i] = load_piece(cache, __shfl(row, i * THREADS_PER_KEY), first_dimension());
    }
  }

  __device__ __forceinline__ void write(Lds& lds) const {
    const int key = threadIdx.x / wmma::LANES * PIECE, dimension = first_dimension();
#pragma unroll
    for (int i = 0; i < PIECE; ++i) {
      auto* line =
          reinterpret_cast<Piece*>(&lds[key / SIDE][dimension / SIDE][dimension % SIDE + i]);
      line[key % SIDE / PIECE] = Piece{pieces_[0][i], pieces_[1][i], pieces_[2][i], pieces_[3][i]};
    }
  }

  // 16 dimensions by 16 keys.
  static __device__ __forceinline__ wmma::Fragment read(const Lds& lds, int dimension, int key) {
    const int block = dimension / SIDE + wmma::lane_in_half() / SIDE;
    const int line = wmma::lane_in_half() % SIDE;
    wmma::Fragment fragment;
    fragment.lo = lds[key / SIDE][block][line];
    fragment.hi = lds[key / SIDE + 1][block][line];
    return fragment;
  }

 private:
  static __device__ __forceinline__ int first_dimension() {
    return threadIdx.x % wmma::LANES * PIECE;
  }

  Piece pieces_[PIECE];
};
