// The pipeline with a cross-tile carry. A K tile's last step stays in registers, and is multiplied
// while the next tile's first step is read. The order along K is the baseline's, and so is every
// bit of the result.
#pragma once

#include "tile.h"

__device__ __forceinline__ void multiply_tiles(const Ring& ring, Block& block) {
  Step carried = {};
  for (int t = 0; t < ring.k_tiles(); ++t) {
    ring.wait_for(t);
    ring.load(t + STAGES - 1);
#pragma unroll
    for (int step = 0; step < STEPS; ++step) {
      const Step next = ring.read(t, step);
      block.multiply(carried);
      carried = next;
    }
    wait_for_lds();  // the carried step's stage is refilled right after the next barrier
  }
  block.multiply(carried);
}
