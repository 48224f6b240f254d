// c[1,N] = a[1,K] . b[N,K] transposed, in f32, by one workgroup with a thread for each output.
// The first thread also works through STEPS dependent FMAs, so the time is linear in STEPS.
#include <hip/hip_runtime.h>

extern "C" __global__ void chain(const float* a, const float* b, float* c, int K) {
  float sum = 0;
  for (int k = 0; k < K; ++k) sum += a[k] * b[threadIdx.x * K + k];
  if (threadIdx.x == 0) {
    float link = sum * sum;
#pragma unroll 1
    for (int step = 0; step < STEPS; ++step) link = link * 0.999f + 0.001f;
    if (link == -1.0f) sum = link;  // never so, but the compiler cannot drop the chain
  }
  c[threadIdx.x] = sum;
}
