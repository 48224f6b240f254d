// c[1,N] = a[1,K] . b[N,K] transposed, in f32: a short, memory-bound kernel to test the timer on.
// A workgroup sums one row of b.
#include <hip/hip_runtime.h>

constexpr int THREADS = 256;

extern "C" __global__ void __launch_bounds__(THREADS)
    gemv(const float4* a, const float4* b, float* c, int K) {
  __shared__ float partials[THREADS];
  const float4* row = b + (size_t)blockIdx.x * (K / 4);
  float sum = 0;
  for (int k = threadIdx.x; k < K / 4; k += THREADS) {
    const float4 x = a[k], y = row[k];
    sum += x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
  }
  partials[threadIdx.x] = sum;
  for (int half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partials[threadIdx.x] += partials[threadIdx.x + half];
  }
  if (threadIdx.x == 0) c[blockIdx.x] = partials[0];
}
