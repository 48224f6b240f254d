// Barriers for threads that share data through LDS alone.
#pragma once

#include <hip/hip_runtime.h>

// Unlike __syncthreads(), it does not wait for global loads, so a prefetch stays in flight.
__device__ __forceinline__ void lds_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

// For the lanes of one wave. They run in step, so this only keeps the compiler from reordering.
// It is __syncwarp(), which ROCm 6 lacks.
__device__ __forceinline__ void wave_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
