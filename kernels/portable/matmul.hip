// c[M,N] = a[M,K] . b[N,K] transposed, in f32, for any device. K must be a multiple of BK.
//
// A workgroup owns a 64x64 tile of c and walks K in slices staged through LDS. Each thread owns
// 4x4 elements of the tile. With OUTLINE, the inner step is a real call, which forces the
// accumulators out of registers.
#include <hip/hip_runtime.h>

constexpr int TILE = 64;
constexpr int PER_THREAD = 4;
constexpr int THREADS_PER_SIDE = TILE / PER_THREAD;
constexpr int THREADS = THREADS_PER_SIDE * THREADS_PER_SIDE;
constexpr int PITCH = TILE + 4;  // padded, so that a transposing store spreads over the banks

#if OUTLINE
#define STEP_LINKAGE __noinline__
#else
#define STEP_LINKAGE __forceinline__
#endif

// Adds the outer product of a piece of a column of a and a piece of a column of b.
static __device__ STEP_LINKAGE void multiply_step(const float* a, const float* b, float* sums) {
#pragma unroll
  for (int i = 0; i < PER_THREAD; ++i) {
#pragma unroll
    for (int j = 0; j < PER_THREAD; ++j) sums[i * PER_THREAD + j] += a[i] * b[j];
  }
}

// Copies BK columns of TILE rows to LDS, transposed. Rows past the end read as zero.
static __device__ __forceinline__ void stage(float (*slice)[PITCH], const float* matrix,
                                             int first_row, int rows, int first_k, int K) {
  for (int index = threadIdx.x; index < TILE * BK; index += THREADS) {
    const int row = index / BK, k = index % BK;
    const bool inside = first_row + row < rows;
    slice[k][row] = inside ? matrix[(size_t)(first_row + row) * K + first_k + k] : 0.0f;
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    matmul(const float* a, const float* b, float* c, int M, int N, int K) {
  __shared__ float a_slice[BK][PITCH];
  __shared__ float b_slice[BK][PITCH];

  const int tile_row = blockIdx.y * TILE, tile_column = blockIdx.x * TILE;
  const int row = threadIdx.x / THREADS_PER_SIDE * PER_THREAD;
  const int column = threadIdx.x % THREADS_PER_SIDE * PER_THREAD;
  float sums[PER_THREAD * PER_THREAD] = {};

  for (int first_k = 0; first_k < K; first_k += BK) {
    stage(a_slice, a, tile_row, M, first_k, K);
    stage(b_slice, b, tile_column, N, first_k, K);
    __syncthreads();
    for (int k = 0; k < BK; ++k) multiply_step(&a_slice[k][row], &b_slice[k][column], sums);
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < PER_THREAD; ++i) {
#pragma unroll
    for (int j = 0; j < PER_THREAD; ++j) {
      const int m = tile_row + row + i, n = tile_column + column + j;
      if (m < M && n < N) c[(size_t)m * N + n] = sums[i * PER_THREAD + j];
    }
  }
}
