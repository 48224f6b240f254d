// c[M,N] = a[M,K] . b[N,K] transposed, with SPLITS workgroups for each tile of c.
//
// K tiles stream through a ring of STAGES buffers in LDS, and wgmma multiplies them in place. The
// partial tiles then meet in a workspace, which a second launch adds up; or in the LDS of a
// cluster, which saves that launch. Neither uses atomics.
#include <hip/hip_runtime.h>

#include "pieces.h"

constexpr int BK = hopper::ROW_BYTES / sizeof(bf16);
constexpr int STEP_BYTES = 32;  // the depth of one wgmma
constexpr int GROUP_N = 64;     // the rows of b that four waves multiply
constexpr int WGMMA_M = BM % 64 == 0 ? 64 : 16;
constexpr int WAVES = BN / PIECE_N, THREADS = WAVES * LANES;
constexpr int PIECES_M = BM / PIECE_M;
constexpr int B_BYTES = BN * hopper::ROW_BYTES, STAGE_BYTES = B_BYTES + BM * hopper::ROW_BYTES;
// One stage is being multiplied, and the multiply of the one before may still be running.
constexpr int TILES_AHEAD = STAGES - 2;
static_assert(BN % GROUP_N == 0 && BM % WGMMA_M == 0 && TILES_AHEAD > 0);

using Sum = ClusterSum<WAVES * PIECES_M, 1, SPLITS>;

// Copies ROWS rows of a matrix to LDS, one K tile after another. Eight threads share each row.
template <int ROWS>
class Copier {
  static constexpr int ROWS_AT_ONCE = THREADS / 8;

 public:
  __device__ Copier(const bf16* matrix, int first_row, int rows, int first_k, int K)
      : source_(matrix + size_t(first_row + row()) * K + first_k + part() * 8),
        stride_(ROWS_AT_ONCE * K),
        rows_left_(rows - first_row - row()) {}

  __device__ void copy_next(unsigned lds) {
    lds += hopper::swizzled_offset(row(), part());
#pragma unroll
    for (int down = 0; down < ROWS; down += ROWS_AT_ONCE) {
      if (ROWS % ROWS_AT_ONCE && down + row() >= ROWS) break;
      const bf16* source = source_ + down / ROWS_AT_ONCE * stride_;
      hopper::copy_16_bytes(lds + down * hopper::ROW_BYTES, source, down < rows_left_);
    }
    source_ += BK;
  }

 private:
  __device__ static int row() { return threadIdx.x / 8; }
  __device__ static int part() { return threadIdx.x % 8; }

  const bf16* source_;
  int stride_, rows_left_;
};

static __device__ __forceinline__ void multiply_tile(unsigned stage, Piece (&sums)[PIECES_M]) {
  const unsigned rows_of_b = stage + threadIdx.x / (4 * LANES) * GROUP_N * hopper::ROW_BYTES;
  hopper::open_wgmma_group();
#pragma unroll
  for (int offset = 0; offset < hopper::ROW_BYTES; offset += STEP_BYTES) {
#pragma unroll
    for (int m = 0; m < BM; m += WGMMA_M) {
      const unsigned rows_of_a = stage + B_BYTES + m * hopper::ROW_BYTES;
      hopper::wgmma_64xNx16<WGMMA_M>(rows_of_b + offset, rows_of_a + offset, sums + m / PIECE_M);
    }
  }
  hopper::close_wgmma_group();
}

static __device__ __forceinline__ void multiply_split(unsigned ring, const bf16* a, const bf16* b,
                                                      int M, int N, int K,
                                                      Piece (&sums)[PIECES_M]) {
  const int first_tile = K / BK * blockIdx.x / SPLITS;
  const int tiles = K / BK * (blockIdx.x + 1) / SPLITS - first_tile;
  Copier<BN> from_b(b, blockIdx.z * BN, N, first_tile * BK, K);
  Copier<BM> from_a(a, blockIdx.y * BM, M, first_tile * BK, K);
  const auto stage_of = [&](unsigned tile) { return ring + tile % STAGES * STAGE_BYTES; };
  const auto request = [&](int tile) {
    if (tile < tiles) {
      from_b.copy_next(stage_of(tile));
      from_a.copy_next(stage_of(tile) + B_BYTES);
    }
    hopper::close_copy_group();  // even if empty, so that the count to wait for stays the same
  };

  // Not unrolled: with cold caches, a short kernel waits for its own code.
#pragma unroll 1
  for (int tile = 0; tile < TILES_AHEAD; ++tile) request(tile);
#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    hopper::wait_for_copies<TILES_AHEAD - 1>();
    __syncthreads();  // this tile has landed, and every wave is done with the one two before it
    multiply_tile(stage_of(tile), sums);
    request(tile + TILES_AHEAD);
    hopper::wait_for_wgmma<1>();
  }
  hopper::wait_for_wgmma<0>();
#pragma unroll
  for (Piece& piece : sums) hopper::pin(piece);
}

extern __shared__ __align__(hopper::BLOCK_BYTES) char lds[];

extern "C" __global__ void __launch_bounds__(THREADS)
    splitk_in_cluster(const bf16* a, const bf16* b, bf16* c, int M, int N, int K) {
  Sum::announce();
  Piece sums[PIECES_M] = {};
  multiply_split(hopper::lds_address(lds), a, b, M, N, K, sums);

  Sum& sum = *reinterpret_cast<Sum*>(lds + STAGES * STAGE_BYTES);
  Sum::await_the_others();
#pragma unroll
  for (int m = 0; m < PIECES_M; ++m) sum.send(threadIdx.x / LANES * PIECES_M + m, 0, sums[m]);
  sum.collect(WAVES, [&](int piece, Piece total) {
    store_piece(total, c, blockIdx.y * BM + piece % PIECES_M * PIECE_M,
                blockIdx.z * BN + piece / PIECES_M * PIECE_N, M, N);
  });
}

template <class Partial>
__global__ void __launch_bounds__(THREADS)
    splitk_to_workspace(const bf16* a, const bf16* b, Partial* partials, int M, int N, int K) {
  Piece sums[PIECES_M] = {};
  multiply_split(hopper::lds_address(lds), a, b, M, N, K, sums);
#pragma unroll
  for (int m = 0; m < PIECES_M; ++m) {
    store_piece(sums[m], partials + (size_t)blockIdx.x * M * N, blockIdx.y * BM + m * PIECE_M,
                blockIdx.z * BN + threadIdx.x / LANES * PIECE_N, M, N);
  }
}

template <class Element>
struct alignas(4 * sizeof(Element)) Quad {
  Element values[4];
};

template <class Partial>
__global__ void add_partials(const Quad<Partial>* partials, Quad<bf16>* c, int quads) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= quads) return;
  float totals[4] = {};
#pragma unroll
  for (int split = 0; split < SPLITS; ++split) {
    const Quad<Partial> partial = partials[(size_t)split * quads + index];
    for (int i = 0; i < 4; ++i) totals[i] += float(partial.values[i]);
  }
  c[index] = {{totals[0], totals[1], totals[2], totals[3]}};
}
