// c[M,N] = a[M,K] . b[N,K] transposed, in bf16 on WMMA. The tensor data mover (TDM) brings the
// inputs into a ring of STAGES buffers, takes the result out, and trims all three at their edges.
//
// A workgroup of WAVES_M x WAVES_N waves owns a tile of TILE_M x TILE_N. CARRY chooses the
// pipeline. A cluster is CLUSTER_N workgroups along N, which share their loads of a.
#include <hip/hip_runtime.h>

#if CARRY
#include "carry.h"
#else
#include "baseline.h"
#endif

#if CLUSTER_N > 1
#define IN_CLUSTERS __attribute__((cluster_dims(1, CLUSTER_N, 1)))
#else
#define IN_CLUSTERS
#endif

constexpr int SHARING_A = CLUSTER_N > 1 ? (1 << CLUSTER_N) - 1 : 0;

extern "C" __global__ void __launch_bounds__(THREADS) IN_CLUSTERS
    tdm_gemm(const __bf16* a, const __bf16* b, __bf16* c, int M, int N, int K) {
  __shared__ __attribute__((aligned(16))) char lds[LDS_BYTES];

  // A workgroup that only fills up a cluster has no columns, but still loads a with the others.
  const int m = blockIdx.x * TILE_M, n = blockIdx.y * TILE_N;
  const int rows = M - m, columns = n < N ? N - n : 0;
  const Ring ring(lds, {a + size_t(m) * K, K, TILE_M, TILE_K, rows, K, SHARING_A},
                  {b + size_t(n) * K, K, TILE_N, TILE_K, columns, K});
  Block block;

  if (CLUSTER_N > 1) cluster_barrier();
#pragma unroll
  for (int t = 0; t < STAGES - 1; ++t) ring.load(t);
  multiply_tiles(ring, block);

  barrier();  // the result takes the ring's place
  block.write_to((__bf16*)lds);
  barrier();
  if (wave_index() == 0) {
    Transfer{c + size_t(m) * N + n, N, TILE_M, TILE_N, rows, columns}.store_from(lds);
    wait_for_transfers<0>();
  }
  if (CLUSTER_N > 1) cluster_barrier();
}
