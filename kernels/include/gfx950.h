// The instructions of gfx950 that our kernels use, each wrapped once.
#pragma once

#include <hip/hip_runtime.h>

namespace gfx950 {

constexpr int WAVE_SIZE = 64;
constexpr int MFMA_SIDE = 16, MFMA_K = 128;
constexpr int LANE_BYTES = 16;  // of a direct load, and of an LDS read

using Fp8x16 = int __attribute__((ext_vector_type(4)));
using Fp8x32 = int __attribute__((ext_vector_type(8)));
using Floatx4 = float __attribute__((ext_vector_type(4)));
using Bf16x4 = __bf16 __attribute__((ext_vector_type(4)));
using Buffer = __amdgpu_buffer_rsrc_t;

// sums + a . b transposed, in OCP E4M3. Lane l gives row l % 16 of each operand, and of that row
// the 16-byte pieces l / 16 and l / 16 + 4. It gets rows 4 (l / 16) to + 3 of column l % 16.
__device__ __forceinline__ Floatx4 mfma(Fp8x32 a, Fp8x32 b, Floatx4 sums) {
  // Scales that are a literal 0 select the instruction without scales.
  return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a, b, sums, 0, 0, 0, 0, 0, 0);
}

__device__ __forceinline__ int wave_index() {
  return __builtin_amdgcn_readfirstlane(threadIdx.x / WAVE_SIZE);
}

__device__ __forceinline__ int lane_index() { return threadIdx.x % WAVE_SIZE; }

__device__ __forceinline__ Buffer make_buffer(const void* start, int bytes) {
  constexpr int RAW = 0x27000;
  return __builtin_amdgcn_make_buffer_rsrc(const_cast<void*>(start), 0, bytes, RAW);
}

// Starts a copy that bypasses the registers. Lane l's 16 bytes land at `lds` + 16 l.
__device__ __forceinline__ void load_to_lds(char* lds, Buffer from, int lane_offset,
                                            int wave_offset) {
  __builtin_amdgcn_raw_ptr_buffer_load_lds(from, (__attribute__((address_space(3))) void*)lds,
                                           LANE_BYTES, lane_offset, wave_offset, 0, 0);
}

// Returns once no more than the wave's newest `PENDING` loads are unfinished.
template <int PENDING>
__device__ __forceinline__ void wait_for_loads() {
  static_assert(0 <= PENDING && PENDING < 63);
  __builtin_amdgcn_s_waitcnt(0x0F70 | PENDING % 16 | PENDING / 16 << 14);
}

__device__ __forceinline__ void wait_for_lds() { __builtin_amdgcn_s_waitcnt(0xC07F); }

// The compiler moves no instruction across this.
__device__ __forceinline__ void pin_schedule() { __builtin_amdgcn_sched_barrier(0); }

// Without the fences of __syncthreads(), which would wait for every load in flight.
__device__ __forceinline__ void barrier() {
  pin_schedule();
  __builtin_amdgcn_s_barrier();
  pin_schedule();
}

template <int PRIORITY>
__device__ __forceinline__ void set_priority() {
  __builtin_amdgcn_s_setprio(PRIORITY);
}

}  // namespace gfx950
