// The f16 and bf16 WMMAs of gfx1100 on waves of 32 lanes, and its permlanex16.
#pragma once

#include <perfsuite/emulated/matrix.h>

namespace perfsuite::emulated {

// `Element` is _Float16, or short for the bits of a bf16.
template <class Element>
struct WmmaGfx11 {
  static constexpr unsigned kSize = 16, kDepth = 16, kElements = 16;
  using Operand = Vector<Element, kElements>;
  using Accumulator = Vector<float, 8>;

  static float value(const Operand& operand, unsigned element) {
    return __is_same(Element, short) ? bf16_value(operand[element]) : float(operand[element]);
  }
  static constexpr unsigned k_of(unsigned, unsigned element) { return element; }
  static constexpr unsigned row_of(unsigned lane, unsigned element) {
    return 2 * element + lane / 16;
  }
};

__forceinline__ auto __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(Vector<_Float16, 16> a,
                                                                Vector<_Float16, 16> b,
                                                                Vector<float, 8> c) {
  return multiply<WmmaGfx11<_Float16>>(a, b, c);
}

__forceinline__ auto __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(Vector<short, 16> a,
                                                                 Vector<short, 16> b,
                                                                 Vector<float, 8> c) {
  return multiply<WmmaGfx11<short>>(a, b, c);
}

// Lane i of a row of 16 reads the lane of the neighbouring row that nibble i of high:low names.
__forceinline__ unsigned __builtin_amdgcn_permlanex16(unsigned old, unsigned value, unsigned low,
                                                      unsigned high, bool fetch_inactive,
                                                      bool zero_if_inactive) {
  constexpr unsigned kUnknown = ~0u;  // an inactive lane's register is out of reach here
  const unsigned lane = lane_id();
  const unsigned nibble = (lane & 8 ? high : low) >> 4 * (lane % 8) & 15;
  struct Exchange {
    unsigned value, source, result;
  } mine = {value, ((lane & ~15u) ^ 16) + nibble,
            fetch_inactive     ? kUnknown
            : zero_if_inactive ? 0
                               : old};
  meet(
      [](const Meeting& meeting) {
        for_each_lane<Exchange>(meeting, [&](unsigned, Exchange& exchange) {
          if (meeting.active >> exchange.source & 1) {
            exchange.result = static_cast<Exchange*>(meeting.operands[exchange.source])->value;
          }
        });
      },
      &mine);
  return mine.result;
}

}  // namespace perfsuite::emulated

using perfsuite::emulated::__builtin_amdgcn_permlanex16;
using perfsuite::emulated::__builtin_amdgcn_wmma_f32_16x16x16_bf16_w32;
using perfsuite::emulated::__builtin_amdgcn_wmma_f32_16x16x16_f16_w32;
