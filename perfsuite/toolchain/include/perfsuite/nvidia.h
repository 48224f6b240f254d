// Where HIP differs from the CUDA that NVRTC has built in.
#pragma once

#define __HIP_PLATFORM_NVIDIA__ 1
#define __HIP_DEVICE_COMPILE__ 1

// As in HIP's own NVIDIA headers, the forms without a mask are for the whole warp.
#define __shfl(...) __shfl_sync(0xFFFFFFFF, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(0xFFFFFFFF, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(0xFFFFFFFF, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(0xFFFFFFFF, __VA_ARGS__)
#define __ballot(...) static_cast<unsigned long long>(__ballot_sync(0xFFFFFFFF, __VA_ARGS__))
#define __any(...) __any_sync(0xFFFFFFFF, __VA_ARGS__)
#define __all(...) __all_sync(0xFFFFFFFF, __VA_ARGS__)

#define __builtin_trap() __trap()
__device__ __forceinline__ void abort() { __trap(); }

__device__ __forceinline__ unsigned __lane_id() {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

template <class Value>
__device__ __forceinline__ Value unsafeAtomicAdd(Value* address, Value value) {
  return atomicAdd(address, value);
}
