// AMD's builtins as functions of the CPU runtime: first those of every arch, then the arch's own.
// The real build comes first, so nothing here has to refuse what an arch lacks.
#pragma once

#include <perfsuite/emulated/buffers.h>
#include <perfsuite/emulated/control.h>
#include <perfsuite/emulated/lanes.h>

namespace perfsuite::emulated {

__forceinline__ void __builtin_amdgcn_s_barrier() { execute(Control::kBarrier); }
__forceinline__ void __builtin_amdgcn_s_waitcnt(int counts) {
  execute(Control::kWaitPacked, counts);
}
__forceinline__ void __builtin_amdgcn_s_sleep(int) { execute(Control::kSleep); }

// Kernels put these where lanes exchange data through LDS, so they bring the lanes into step.
__forceinline__ void __builtin_amdgcn_wave_barrier() { sync_wave(); }
__forceinline__ void __builtin_amdgcn_sched_barrier(int) { sync_wave(); }

// Hints that change no result.
__forceinline__ void __builtin_amdgcn_sched_group_barrier(int, int, int) {}
__forceinline__ void __builtin_amdgcn_iglp_opt(int) {}
__forceinline__ void __builtin_amdgcn_s_setprio(short) {}

// Within a workgroup, it waits for direct loads only where clang 22 does: when it releases LDS.
__forceinline__ void __builtin_amdgcn_fence(int order, const char* scope,
                                            const char* space = "local", const char* other = "") {
  const auto is = [](const char* text, const auto& start) {
    return !__builtin_strncmp(text, start, sizeof start - 1);
  };
  if (is(scope, "wavefront") || is(scope, "singlethread")) return sync_wave();
  if (!is(scope, "workgroup")) return fence_device();
  const bool releases_lds = order != __ATOMIC_ACQUIRE && (is(space, "local") || is(other, "local"));
  releases_lds ? fence_workgroup() : execute(Control::kSleep);  // either may be in a spin loop
}

}  // namespace perfsuite::emulated

using perfsuite::emulated::__builtin_amdgcn_fence;
using perfsuite::emulated::__builtin_amdgcn_iglp_opt;
using perfsuite::emulated::__builtin_amdgcn_s_barrier;
using perfsuite::emulated::__builtin_amdgcn_s_setprio;
using perfsuite::emulated::__builtin_amdgcn_s_sleep;
using perfsuite::emulated::__builtin_amdgcn_s_waitcnt;
using perfsuite::emulated::__builtin_amdgcn_sched_barrier;
using perfsuite::emulated::__builtin_amdgcn_sched_group_barrier;
using perfsuite::emulated::__builtin_amdgcn_wave_barrier;

// The hardware's are approximations, within about an ulp of these.
__forceinline__ float __builtin_amdgcn_rcpf(float x) { return 1 / x; }
__forceinline__ float __builtin_amdgcn_sqrtf(float x) { return __builtin_sqrtf(x); }
__forceinline__ float __builtin_amdgcn_rsqf(float x) { return 1 / __builtin_sqrtf(x); }
__forceinline__ float __builtin_amdgcn_exp2f(float x) { return __builtin_exp2f(x); }
__forceinline__ float __builtin_amdgcn_logf(float x) { return __builtin_log2f(x); }

#if defined(__gfx950__)
#include <perfsuite/emulated/gfx950.h>
#elif defined(__GFX9__)
#include <perfsuite/emulated/direct_loads.h>
#include <perfsuite/emulated/gfx942.h>
#elif defined(__GFX11__)
#include <perfsuite/emulated/gfx1100.h>
#elif defined(__gfx1250__)
#include <perfsuite/emulated/gfx1250.h>
#endif
