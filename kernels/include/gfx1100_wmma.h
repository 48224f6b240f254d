// gfx1100's 16x16x16 matrix instruction, on waves of 32 lanes, for _Float16 and __bf16.
//
// A wave is two halves of 16 lanes. Lane l of each half holds all of row l of an operand. Of a
// result it holds column l: the first half the even rows, and the second half the odd ones.
#pragma once

#include <hip/hip_runtime.h>

namespace wmma {

constexpr int LANES = 32;
constexpr int BLOCK = 16;
constexpr int RESULTS = BLOCK * BLOCK / LANES;  // of a block, in each lane

// Elements of either type, as their bits.
template <int COUNT>
using Bits = short __attribute__((ext_vector_type(COUNT)));
using Fragment = Bits<BLOCK>;
using Accumulator = float __attribute__((ext_vector_type(RESULTS)));

__device__ __forceinline__ int wave() {
  return __builtin_amdgcn_readfirstlane(threadIdx.x / LANES);
}
__device__ __forceinline__ int half() { return threadIdx.x % LANES / BLOCK; }
__device__ __forceinline__ int lane_in_half() { return threadIdx.x % BLOCK; }
__device__ __forceinline__ int row_of(int result) { return 2 * result + half(); }

// Returns a . b transposed + sums.
template <class Element>
__device__ __forceinline__ Accumulator multiply(Fragment a, Fragment b, Accumulator sums) {
  if constexpr (__is_same(Element, __bf16)) {
    return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, sums);
  } else {
    using Halves = _Float16 __attribute__((ext_vector_type(BLOCK)));
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(__builtin_bit_cast(Halves, a),
                                                      __builtin_bit_cast(Halves, b), sums);
  }
}

// The 32-bit value that the same lane of the other half passed.
template <class Word>
__device__ __forceinline__ Word from_other_half(Word value) {
  const unsigned bits = __builtin_bit_cast(unsigned, value);
  return __builtin_bit_cast(
      Word, __builtin_amdgcn_permlanex16(bits, bits, 0x76543210, 0xFEDCBA98, false, false));
}

// Turns a block of results into an operand, transposed: each lane gets the whole of its column.
template <class Element>
__device__ __forceinline__ Fragment to_operand(Accumulator results) {
  const auto bits = [](float value) {
    return __builtin_bit_cast(short, static_cast<Element>(value));
  };
  Fragment column;
#pragma unroll
  for (int i = 0; i < RESULTS; i += 2) {
    const Bits<2> mine = {bits(results[i]), bits(results[i + 1])}, theirs = from_other_half(mine);
    const Bits<2> even = half() ? theirs : mine, odd = half() ? mine : theirs;
    column[2 * i] = even[0], column[2 * i + 1] = odd[0];
    column[2 * i + 2] = even[1], column[2 * i + 3] = odd[1];
  }
  return column;
}

// The compiler moves no instruction across this.
__device__ __forceinline__ void pin_schedule() { __builtin_amdgcn_sched_barrier(0); }

}  // namespace wmma
