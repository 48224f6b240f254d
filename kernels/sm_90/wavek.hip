// c[M,N] = a[M,K] . b[N,K] transposed, for skinny outputs, in one launch and with no atomics.
//
// A cluster of SPLITS workgroups owns one small tile of c, and all their waves share K. No two
// waves want the same bytes, so fragments go from memory straight to registers, AHEAD tiles of K
// at a time: for a short kernel, that is everything in one trip to memory.
#include <hip/hip_runtime.h>

#include "pieces.h"

constexpr int BK = 64;      // a cache line of each row
constexpr int STEP_K = 32;  // of mma_16x8x32
constexpr int STEPS = BK / STEP_K;
constexpr int PIECES_M = BM / PIECE_M, PIECES_N = BN / PIECE_N;
static_assert(BM % PIECE_M == 0 && BN % PIECE_N == 0);

using Sum = ClusterSum<PIECES_M * PIECES_N, WAVES, SPLITS>;

// A lane's share of one K tile: the same columns of every eighth row.
template <int ROWS>
struct Fragments {
  uint4 bits[STEPS][ROWS / 8];

  __device__ void load(const bf16* matrix, int first_row, int rows, int first_k, int K) {
#pragma unroll
    for (int eighth = 0; eighth < ROWS / 8; ++eighth) {
      const int row = first_row + 8 * eighth + hopper::piece_row();
      const bf16* source = matrix + (size_t)row * K + first_k + threadIdx.x % 4 * 8;
#pragma unroll
      for (int step = 0; step < STEPS; ++step) {
        bits[step][eighth] =
            hopper::load_16_bytes(source + step * STEP_K, row < rows && first_k < K);
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(WAVES* LANES, 1)
    wavek(const bf16* a, const bf16* b, bf16* c, int M, int N, int K) {
  extern __shared__ Sum lds[];
  Sum::announce();
  const int wave = threadIdx.x / LANES;
  const int first_m = blockIdx.y * BM, first_n = blockIdx.z * BN;

  Piece sums[PIECES_N][PIECES_M] = {};
  constexpr int TRIP_K = AHEAD * BK;
  for (int k = (blockIdx.x * WAVES + wave) * TRIP_K; k < K; k += SPLITS * WAVES * TRIP_K) {
    Fragments<BM> of_a[AHEAD];
    Fragments<BN> of_b[AHEAD];
#pragma unroll
    for (int tile = 0; tile < AHEAD; ++tile) {
      of_b[tile].load(b, first_n, N, k + tile * BK, K);
      of_a[tile].load(a, first_m, M, k + tile * BK, K);
    }
#pragma unroll
    for (int step = 0; step < AHEAD * STEPS; ++step) {
      const auto& rows_of_a = of_a[step / STEPS].bits[step % STEPS];
      const auto& rows_of_b = of_b[step / STEPS].bits[step % STEPS];
#pragma unroll
      for (int piece = 0; piece < PIECES_N * PIECES_M; ++piece) {
        const int n = piece / PIECES_M, m = piece % PIECES_M;
        hopper::mma_16x8x32(rows_of_b[2 * n], rows_of_b[2 * n + 1], rows_of_a[m], sums[n][m]);
      }
    }
  }

  Sum::await_the_others();
#pragma unroll
  for (int piece = 0; piece < PIECES_N * PIECES_M; ++piece) {
    lds->send(piece, wave, sums[piece / PIECES_M][piece % PIECES_M]);
  }
  lds->collect(WAVES, [&](int piece, Piece total) {
    store_piece(total, c, first_m + piece % PIECES_M * PIECE_M,
                first_n + piece / PIECES_M * PIECE_N, M, N);
  });
}
