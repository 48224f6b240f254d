#pragma once

#include <hip/hip_runtime.h>

#if defined(__CUDACC_RTC__)
#include <cuda_bf16.h>

using __hip_bfloat16 = __nv_bfloat16;
using __hip_bfloat162 = __nv_bfloat162;
#elif !defined(_HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_)  // unless hiprtc has it built in
#include <perfsuite/float16.h>

using __hip_bfloat16 = perfsuite::Float16<__bf16>;
using __hip_bfloat162 = perfsuite::Pair<__hip_bfloat16>;
PERFSUITE_FLOAT16_FUNCTIONS(__hip_bfloat16, __hip_bfloat162, bfloat16)
#endif
