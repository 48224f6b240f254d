// The bf16 MFMAs of gfx942, which gfx950 has too.
#pragma once

#include <perfsuite/emulated/matrix.h>

namespace perfsuite::emulated {

template <unsigned size>
struct MfmaBf16 {
  static constexpr unsigned kSize = size, kDepth = 256 / size, kElements = 4;
  using Operand = Vector<short, kElements>;
  using Accumulator = Vector<float, size * size / 64>;

  static float value(const Operand& operand, unsigned element) {
    return bf16_value(operand[element]);
  }
  static constexpr unsigned k_of(unsigned lane, unsigned element) {
    return 4 * (lane / size) + element;
  }
  static constexpr unsigned row_of(unsigned lane, unsigned element) {
    return 8 * (element / 4) + 4 * (lane / size) + element % 4;
  }
};

// Any control but 0 fails to build, with the function's name as the reason.
struct NoBroadcast {
  consteval NoBroadcast(int control) {
    if (control) mfma_broadcasts_are_not_emulated();
  }
  static void mfma_broadcasts_are_not_emulated();
};

__forceinline__ auto __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(Vector<short, 4> a,
                                                               Vector<short, 4> b,
                                                               Vector<float, 4> c, NoBroadcast,
                                                               NoBroadcast, NoBroadcast) {
  return multiply<MfmaBf16<16>>(a, b, c);
}

__forceinline__ auto __builtin_amdgcn_mfma_f32_32x32x8bf16_1k(Vector<short, 4> a,
                                                              Vector<short, 4> b,
                                                              Vector<float, 16> c, NoBroadcast,
                                                              NoBroadcast, NoBroadcast) {
  return multiply<MfmaBf16<32>>(a, b, c);
}

}  // namespace perfsuite::emulated

using perfsuite::emulated::__builtin_amdgcn_mfma_f32_16x16x16bf16_1k;
using perfsuite::emulated::__builtin_amdgcn_mfma_f32_32x32x8bf16_1k;
