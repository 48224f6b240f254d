// How the GEMMs move tiles: from memory through registers to LDS, and from accumulators to memory.
#pragma once

#include <matrix_cores.h>

// ROWS rows of a row-major matrix, which THREADS threads carry to LDS one K tile at a time, in
// pieces of 16 bytes. Rows past the matrix's end repeat its last, and their results are dropped.
template <int ROWS, int TILE_K, int THREADS>
class Prefetch {
  using Piece = mma::Vector<unsigned, 4>;
  using HalfPiece = mma::Vector<unsigned, 2>;
  static constexpr int PIECE = sizeof(Piece) / sizeof(bf16);
  static constexpr int THREADS_PER_ROW = TILE_K / PIECE;
  static constexpr int ROWS_PER_PASS = THREADS / THREADS_PER_ROW;
  static_assert(THREADS % THREADS_PER_ROW == 0 && ROWS % ROWS_PER_PASS == 0);

 public:
  static constexpr int PIECES = ROWS / ROWS_PER_PASS;

  __device__ __forceinline__ Prefetch(const bf16* matrix, int first_row, int rows, int K)
      : corner_(reinterpret_cast<const char*>(matrix + size_t(first_row) * K)) {
#pragma unroll
    for (int piece = 0; piece < PIECES; ++piece) {
      const unsigned row = min(row_of(piece), rows - 1 - first_row);
      offset_bytes_[piece] = (row * K + column()) * sizeof(bf16);
    }
  }

  __device__ __forceinline__ void load(int k_tile, int piece) {
    const char* tile = corner_ + size_t(k_tile) * TILE_K * sizeof(bf16);
    pieces_[piece] = *reinterpret_cast<const Piece*>(tile + offset_bytes_[piece]);
  }

  template <int PITCH>
  __device__ __forceinline__ void write(bf16 (*lds)[PITCH], int piece) const {
    bf16* place = &lds[row_of(piece)][column()];
    const Piece value = pieces_[piece];
    if constexpr (PITCH % PIECE == 0) {
      *reinterpret_cast<Piece*>(place) = value;
    } else {
      reinterpret_cast<HalfPiece*>(place)[0] = HalfPiece{value.x, value.y};
      reinterpret_cast<HalfPiece*>(place)[1] = HalfPiece{value.z, value.w};
    }
  }

  __device__ __forceinline__ void load(int k_tile) {
#pragma unroll
    for (int piece = 0; piece < PIECES; ++piece) load(k_tile, piece);
  }

  template <int PITCH>
  __device__ __forceinline__ void write(bf16 (*lds)[PITCH]) const {
#pragma unroll
    for (int piece = 0; piece < PIECES; ++piece) write(lds, piece);
  }

 private:
  static __device__ __forceinline__ int row_of(int piece) {
    return piece * ROWS_PER_PASS + threadIdx.x % THREADS / THREADS_PER_ROW;
  }
  static __device__ __forceinline__ int column() { return threadIdx.x % THREADS_PER_ROW * PIECE; }

  const char* corner_;
  unsigned offset_bytes_[PIECES];
  Piece pieces_[PIECES];
};

// Neighbours in a row, which one instruction loads or stores.
template <class Element>
struct alignas(mma::RUN * sizeof(Element)) Run {
  Element values[mma::RUN];
};

template <class Element>
__device__ __forceinline__ void store_run(Element* place, const float (&values)[mma::RUN]) {
  Run<Element> run;
#pragma unroll
  for (int i = 0; i < mma::RUN; ++i) run.values[i] = static_cast<Element>(values[i]);
  *reinterpret_cast<Run<Element>*>(place) = run;
}

// Stores as much of a block as lies within the M x N matrix. N must be a multiple of RUN.
template <class Element>
__device__ __forceinline__ void store_block(mma::Accumulator sums, Element* matrix, int first_m,
                                            int first_n, int M, int N) {
  mma::for_each_run(sums, [&](int row, int column, const float (&values)[mma::RUN]) {
    const int m = first_m + row, n = first_n + column;
    if (m < M && n < N) store_run(matrix + size_t(m) * N + n, values);
  });
}
