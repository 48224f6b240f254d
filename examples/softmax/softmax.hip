// y = softmax(scale * x) for inputs of moderate size. A workgroup owns a row, and keeps its powers
// in dynamic LDS.
#include <hip/hip_runtime.h>

template <int THREADS>
__global__ void __launch_bounds__(THREADS) softmax(const float* x, float* y, int N, float scale) {
  extern __shared__ float powers[];
  __shared__ float sums[THREADS];
  const size_t row = (size_t)blockIdx.x * N;

  float sum = 0;
  for (int n = threadIdx.x; n < N; n += THREADS) sum += powers[n] = expf(scale * x[row + n]);
  sums[threadIdx.x] = sum;
  for (int half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  __syncthreads();
  for (int n = threadIdx.x; n < N; n += THREADS) y[row + n] = powers[n] / sums[0];
}
