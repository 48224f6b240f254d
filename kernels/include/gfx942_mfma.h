// gfx942's bf16 matrix instruction, and all else that its GEMM pipelines know of the hardware.
// They see 16x16 blocks of c = a . b transposed, and never which lane holds which element.
#pragma once

#include <hip/hip_runtime.h>

using bf16 = __bf16;

namespace mma {

constexpr int LANES = 64;
constexpr int BLOCK = 16;
constexpr int RUN = 4;  // a lane's results come as this many neighbours in a row of c

template <class Element, int COUNT>
using Vector = Element __attribute__((ext_vector_type(COUNT)));

// 16 rows of a or b. A depth of 16 is one 8-byte LDS read for one MFMA; a depth of 32 is one
// 16-byte read for two. That deals k out in another order, but in the same one for a and b.
template <int DEPTH>
struct Fragment {
  static constexpr int PER_LANE = BLOCK * DEPTH / LANES;
  Vector<short, PER_LANE> bits;
};

// The elements to add to a row in LDS so that reads of a Fragment<DEPTH> have no bank conflicts.
template <int DEPTH>
constexpr int ROW_PADDING = DEPTH == 16 ? 4 : 16;

using Accumulator = Vector<float, 4>;

__device__ __forceinline__ int lane() { return threadIdx.x % LANES; }
__device__ __forceinline__ int wave() {
  return __builtin_amdgcn_readfirstlane(threadIdx.x / LANES);
}

template <int DEPTH, int PITCH>
__device__ __forceinline__ Fragment<DEPTH> read(const bf16 (*rows)[PITCH], int first_k) {
  const int row = lane() % BLOCK, k = lane() / BLOCK * Fragment<DEPTH>::PER_LANE;
  return *reinterpret_cast<const Fragment<DEPTH>*>(&rows[row][first_k + k]);
}

// b goes in first. That transposes the block, which is what gives a lane neighbours in a row.
template <int DEPTH>
__device__ __forceinline__ void multiply(Fragment<DEPTH> a, Fragment<DEPTH> b, Accumulator& sums) {
  if constexpr (DEPTH == 16) {
    sums = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(b.bits, a.bits, sums, 0, 0, 0);
  } else {
    multiply<DEPTH / 2>({a.bits.lo}, {b.bits.lo}, sums);
    multiply<DEPTH / 2>({a.bits.hi}, {b.bits.hi}, sums);
  }
}

// Calls visit(row, column, values) for each RUN values of the block that this lane holds.
template <class Visit>
__device__ __forceinline__ void for_each_run(Accumulator sums, Visit visit) {
  const float values[RUN] = {sums[0], sums[1], sums[2], sums[3]};
  visit(lane() % BLOCK, lane() / BLOCK * RUN, values);
}

// The compiler moves no instruction across this.
__device__ __forceinline__ void pin_schedule() { __builtin_amdgcn_sched_barrier(0); }

}  // namespace mma
