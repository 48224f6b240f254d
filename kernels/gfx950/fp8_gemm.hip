// c[M,N] = a[M,K] . b[N,K] transposed, from OCP E4M3 to bf16, on the 16x16x128 MFMA.
// M and N must be multiples of 256, and K a multiple of 128 and at least 256.
//
// WAVES chooses the pipeline. WINDOW_SIZE and CHUNK_SIZE tune the order of the tiles.
#include <hip/hip_runtime.h>

#include <chiplet_swizzle.h>

#if WAVES == 8
#include "ping_pong.h"
#elif WAVES == 4
#include "interleave.h"
#else
#error "WAVES must be 8 or 4"
#endif

extern "C" __global__ void __launch_bounds__(THREADS)
    fp8_gemm(const char* a, const char* b, __bf16* c, int M, int N, int K) {
  // One array: with several, the compiler waits for every direct load before each LDS read.
  __shared__ __attribute__((aligned(LANE_BYTES))) char lds[LDS_BYTES];

  const TilePlace place = chiplet_swizzle<WINDOW_SIZE, CHUNK_SIZE>(blockIdx.x, M / TILE, N / TILE);
  const size_t first_m = place.row * TILE, first_n = place.column * TILE;
  const Stages stages(lds, a + first_m * K, b + first_n * K, K);
  const Output output(c + first_m * N + first_n, N);
  Pipeline{stages, output}.run(K / TILE_K);
}
