// The 4-wave pipeline. A SIMD holds one wave with all its registers, so nothing else can hide that
// wave's memory instructions: it issues them itself, in the shadow of its MFMAs.
#pragma once

#include "tile.h"

constexpr int MFMAS_PER_READ = Block::MFMAS / FragmentsA::READS;
constexpr int MFMAS_PER_LOAD = Block::MFMAS / LOADS_PER_HALF;
static_assert(MFMAS_M == MFMAS_N && MFMAS_PER_READ == 2 && MFMAS_PER_LOAD == 4);

struct Pipeline {
  const Stages& stages;
  const Output& output;
  Block c00, c01, c10, c11;
  FragmentsA a0, a1;
  FragmentsB b0, b1;

  __device__ __forceinline__ auto reading(FragmentsA& to, Half half, int t) const {
    return [this, &to, half, t](int index) { stages.read_one(index, to, half, t); };
  }

  template <bool WANTED>
  __device__ __forceinline__ auto loading(Half half, int t) const {
    return [this, half, t](int index) {
      if (WANTED) stages.load_one(index, half, t);
    };
  }

  __device__ __forceinline__ void run(int k_tiles) {
#pragma unroll
    for (int t = 0; t < STAGES; ++t) {
      stages.load(A0, t);
      stages.load(B0, t);
      stages.load(B1, t);
      stages.load(A1, t);
    }
    synchronize<6>();
    stages.read(a0, A0, 0);
    stages.read(b0, B0, 0);

    for (int t = 0; t < k_tiles - 2; ++t) multiply_tile<STEADY>(t);
    multiply_tile<NEXT_TO_LAST>(k_tiles - 2);
    multiply_last_tile(k_tiles - 1);
  }

  // Each phase reads the half that a later one multiplies, and refills one that is in registers.
  template <Position POSITION>
  __device__ __forceinline__ void multiply_tile(int t) {
    constexpr bool REFILL = POSITION == STEADY;
    synchronize<4>();  // B1 and A1 of tile t
    phase(c00, a0, b0, reading(b1, B1, t), loading<REFILL>(A0, t + 2));
    phase(c01, a0, b1, reading(a1, A1, t), loading<REFILL>(B0, t + 2));
    synchronize<REFILL ? 4 : 2>();  // A0 and B0 of tile t + 1
    phase(c10, a1, b0, reading(a0, A0, t + 1), loading<REFILL>(B1, t + 2));
    phase(c11, a1, b1, reading(b0, B0, t + 1), loading<REFILL>(A1, t + 2));
  }

  // A block is stored as soon as it is finished, so that the stores overlap the remaining MFMAs.
  __device__ __forceinline__ void multiply_last_tile(int t) {
    const auto nothing = [](int) {};
    synchronize<0>();
    phase(c00, a0, b0, reading(b1, B1, t), nothing);
    output.store(c00, A0, B0);
    phase(c01, a0, b1, reading(a1, A1, t), nothing);
    output.store(c01, A0, B1);
    phase(c10, a1, b0, nothing, nothing);
    output.store(c10, A1, B0);
    phase(c11, a1, b1, nothing, nothing);
    output.store(c11, A1, B1);
  }

  // Afterwards all but the newest halves may be read, and those already read may be refilled.
  template <int PENDING_HALVES>
  static __device__ __forceinline__ void synchronize() {
    wait_for_loads<PENDING_HALVES * LOADS_PER_HALF>();
    wait_for_lds();
    barrier();
  }

  template <class Read, class Load>
  static __device__ __forceinline__ void phase(Block& block, const FragmentsA& a,
                                               const FragmentsB& b, Read read, Load load) {
#pragma unroll
    for (int index = 0; index < Block::MFMAS; ++index) {
      block.multiply_one(index, a, b);
      pin_schedule();
      if (index % MFMAS_PER_READ == 0) read(index / MFMAS_PER_READ);
      if (index % MFMAS_PER_LOAD == 1) load(index / MFMAS_PER_LOAD);
      pin_schedule();
    }
  }
};
