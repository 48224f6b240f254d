#pragma once

#include <hip/hip_runtime.h>

#if defined(__CUDACC_RTC__)
#include <cuda_fp16.h>
#elif !defined(__HIPCC_RTC__)
#include <perfsuite/float16.h>

using __half = perfsuite::Float16<_Float16>;
using __half2 = perfsuite::Pair<__half>;
using half = __half;
using half2 = __half2;
PERFSUITE_FLOAT16_FUNCTIONS(__half, __half2, half)
#endif
