// The baseline pipeline. Each step is read while the one before multiplies, but a K tile's first
// step has none before it, so every tile starts with a stall.
#pragma once

#include "tile.h"

// With one row of WMMAs a step is so short that the refill would hold it up noticeably.
constexpr bool REFILL_FIRST = WMMAS_M > 1;

__device__ __forceinline__ void multiply_tiles(const Ring& ring, Block& block) {
  for (int t = 0; t < ring.k_tiles(); ++t) {
    ring.wait_for(t);
    if (REFILL_FIRST) ring.load(t + STAGES - 1);
    Step current = ring.read(t, 0);
#pragma unroll
    for (int step = 1; step < STEPS; ++step) {
      const Step next = ring.read(t, step);
      block.multiply(current);
      if (!REFILL_FIRST && step == 1) ring.load(t + STAGES - 1);
      current = next;
    }
    block.multiply(current);
  }
}
