// HIP's keywords and primitives on the CPU runtime.
#pragma once

#include <perfsuite/cpu_abi.h>

#define __host__
#define __device__
#define __global__ __attribute__((noinline))
#define __constant__
// A workgroup's lanes are fibers of one thread, which runs one workgroup at a time.
#define __shared__ thread_local
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#define __builtin_trap() perfsuite_fault("the kernel trapped")

#define threadIdx (perfsuite_position->thread)
#define blockIdx (perfsuite_position->block)
#define blockDim (perfsuite_position->block_size)
#define gridDim (perfsuite_position->grid_size)

extern "C" int printf(const char* format, ...);

namespace perfsuite {

// Every wave-wide operation is built on this. cpu_sites.py fills in the site's number. The
// statement is convergent, so the compiler neither copies nor merges it, just as on a GPU.
__forceinline__ void meet(WaveOperation operation, void* operand, bool whole_wave = false) {
  unsigned site;
  asm volatile("movl $perfsuite_site, %0 # %=" : "=r"(site) : : "memory");
  perfsuite_meet(site, operation, operand, whole_wave);
}

template <class Operand, class Action>
__forceinline__ void for_each_lane(const Meeting& meeting, Action act) {
  for (LaneMask rest = meeting.active; rest; rest &= rest - 1) {
    const unsigned lane = __builtin_ctzll(rest);
    act(lane, *static_cast<Operand*>(meeting.operands[lane]));
  }
}

__forceinline__ unsigned lane_id() { return perfsuite_position->lane; }

// A lane that is not taking part reads as 0, as with AMD's ds_bpermute.
__forceinline__ unsigned read_lane(unsigned value, unsigned source) {
  struct Exchange {
    unsigned value, source, result;
  } mine = {value, source % PERFSUITE_WAVE_SIZE, 0};
  meet(
      [](const Meeting& meeting) {
        for_each_lane<Exchange>(meeting, [&](unsigned, Exchange& exchange) {
          if (!(meeting.active >> exchange.source & 1)) return;
          exchange.result = static_cast<Exchange*>(meeting.operands[exchange.source])->value;
        });
      },
      &mine);
  return mine.result;
}

__forceinline__ LaneMask ballot(bool predicate) {
  LaneMask mine = predicate;
  meet(
      [](const Meeting& meeting) {
        LaneMask votes = 0;
        for_each_lane<LaneMask>(meeting,
                                [&](unsigned lane, LaneMask& vote) { votes |= vote << lane; });
        for_each_lane<LaneMask>(meeting, [&](unsigned, LaneMask& vote) { vote = votes; });
      },
      &mine);
  return mine;
}

__forceinline__ void sync_wave() {
  meet([](const Meeting&) {}, nullptr);
}

// A fence waits for direct loads to LDS, but for no other asynchronous copy.
__forceinline__ void finish_direct_loads() { perfsuite_wait_for_copies(kVectorMemory, 0); }

__forceinline__ void sync_workgroup() {
  meet(
      [](const Meeting&) {
        finish_direct_loads();
        perfsuite_barrier_signal();
        perfsuite_barrier_wait();
      },
      nullptr, true);
}

// Also lets the other lanes and waves run, since a fence may stand in a loop that waits for them.
__forceinline__ void fence_workgroup() {
  meet(
      [](const Meeting&) {
        finish_direct_loads();
        perfsuite_pause_wave();
      },
      nullptr);
}

__forceinline__ void fence_device() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  fence_workgroup();
}

__forceinline__ void fence_system() { fence_device(); }

}  // namespace perfsuite
