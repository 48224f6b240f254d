// The matrix instruction and the LDS barrier of the card being built for.
#pragma once

#ifdef __CUDA_ARCH__
#include <sm_90_mma.h>
#else
#include <amd_barriers.h>
#include <gfx942_mfma.h>
#endif
