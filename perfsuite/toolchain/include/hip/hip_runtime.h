#pragma once
#ifdef PERFSUITE_CPU
#include <perfsuite/cpu.h>
using size_t = __SIZE_TYPE__;
constexpr int warpSize = PERFSUITE_WAVE_SIZE;
__forceinline__ void __syncthreads() { perfsuite::sync_workgroup(); }
__forceinline__ void __threadfence_system() { perfsuite::fence_system(); }
#endif
