// The 8-wave pipeline. A SIMD holds two waves, one a barrier behind the other, so that one moves
// data while the other multiplies.
#pragma once

#include "tile.h"

struct Pipeline {
  const Stages& stages;
  const Output& output;
  Block c00, c01, c10, c11;

  __device__ __forceinline__ void run(int k_tiles) {
    stages.load(A0, 0);
    stages.load(B0, 0);
    stages.load(B1, 0);
    stages.load(A1, 0);
    stages.load(A0, 1);
    stages.load(B0, 1);
    stages.load(B1, 1);
    wait_for_loads<3 * LOADS_PER_HALF>();
    barrier();

    const bool runs_behind = wave_index() >= WAVES / 2;
    if (runs_behind) barrier();
    for (int t = 0; t < k_tiles - 2; ++t) multiply_tile<STEADY>(t);
    multiply_tile<NEXT_TO_LAST>(k_tiles - 2);
    multiply_tile<LAST>(k_tiles - 1);
    if (!runs_behind) barrier();

    output.store(c00, A0, B0);
    output.store(c01, A0, B1);
    output.store(c10, A1, B0);
    output.store(c11, A1, B1);
  }

  // Each phase refills a half that an earlier phase has finished reading.
  template <Position POSITION>
  __device__ __forceinline__ void multiply_tile(int t) {
    FragmentsA a;
    FragmentsB b0, b1;

    stages.read(b0, B0, t);
    stages.read(a, A0, t);
    if (POSITION != LAST) stages.load(A1, t + 1);
    take_turn(c00, a, b0);

    stages.read(b1, B1, t);
    if (POSITION == STEADY) stages.load(A0, t + 2);
    take_turn(c01, a, b1);

    stages.read(a, A1, t);
    if (POSITION == STEADY) stages.load(B0, t + 2);
    take_turn(c10, a, b0);

    if (POSITION == STEADY) stages.load(B1, t + 2);
    wait_for_loads<POSITION == STEADY ? 3 * LOADS_PER_HALF : 0>();  // all of tile t + 1
    take_turn(c11, a, b1);
  }

  // The wait comes first, since past the barrier the other waves refill what this one has read.
  static __device__ __forceinline__ void take_turn(Block& block, const FragmentsA& a,
                                                   const FragmentsB& b) {
    wait_for_lds();
    barrier();
    set_priority<1>();
#pragma unroll
    for (int index = 0; index < Block::MFMAS; ++index) block.multiply_one(index, a, b);
    set_priority<0>();
    barrier();
  }
};
