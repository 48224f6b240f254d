// The MFMAs that gfx950 adds to those of gfx942.
#pragma once

#include <perfsuite/emulated/direct_loads.h>
#include <perfsuite/emulated/gfx942.h>

namespace perfsuite::emulated {

// `Element` is __bf16 or _Float16.
template <class Element>
struct Mfma16x16x32 {
  static constexpr unsigned kSize = 16, kDepth = 32, kElements = 8;
  using Operand = Vector<Element, kElements>;
  using Accumulator = Vector<float, 4>;

  static float value(const Operand& operand, unsigned element) { return operand[element]; }
  static constexpr unsigned k_of(unsigned lane, unsigned element) {
    return 8 * (lane / 16) + element;
  }
  static constexpr unsigned row_of(unsigned lane, unsigned element) {
    return 4 * (lane / 16) + element;
  }
};

// The value of each byte in one of OCP's formats.
struct Fp8Values {
  constexpr Fp8Values(int mantissa_bits, int bias, bool has_infinity) {
    for (int code = 0; code < 128; ++code) {
      const int exponent = code >> mantissa_bits, one = 1 << mantissa_bits;
      const unsigned unit = unsigned((exponent ? exponent : 1) - bias - mantissa_bits + 127) << 23;
      float value = (code % one + (exponent ? one : 0)) * __builtin_bit_cast(float, unit);
      if (has_infinity && code == 128 - one) value = __builtin_inff();
      if (has_infinity ? code > 128 - one : code == 127) value = __builtin_nanf("");
      of[code] = value;
      of[code + 128] = -value;
    }
  }
  float of[256];
};

inline constexpr Fp8Values kFp8Formats[] = {{3, 7, false}, {2, 15, true}};  // E4M3 and E5M2

struct Mfma16x16x128 {
  static constexpr unsigned kSize = 16, kDepth = 128, kElements = 32;
  struct Operand {
    Vector<int, 8> bytes;
    const Fp8Values* format;
    float scales[2];  // of each 16 bytes
  };
  using Accumulator = Vector<float, 4>;

  static float value(const Operand& operand, unsigned element) {
    const unsigned char code = reinterpret_cast<const unsigned char*>(&operand.bytes)[element];
    return operand.format->of[code] * operand.scales[element / 16];
  }
  static constexpr unsigned k_of(unsigned lane, unsigned element) {
    return 64 * (element / 16) + 16 * (lane / 16) + element % 16;
  }
  static constexpr unsigned row_of(unsigned lane, unsigned element) {
    return 4 * (lane / 16) + element;
  }

  // A scale covers 32 values along k. Lane l brings that of block l / 16 of its row.
  static __forceinline__ void fetch_scales(Operand& operand, unsigned scales, int which_byte) {
    for (unsigned half = 0; half < 2; ++half) {
      const unsigned source = k_of(lane_id(), 16 * half) / 32 * 16 + lane_id() % 16;
      const unsigned exponent = read_lane(scales, source) >> 8 * which_byte & 0xFF;
      operand.scales[half] =
          exponent == 0xFF ? __builtin_nanf("") : __builtin_ldexpf(1, exponent - 127);
    }
  }
};

__forceinline__ auto __builtin_amdgcn_mfma_f32_16x16x32_bf16(Vector<__bf16, 8> a,
                                                             Vector<__bf16, 8> b,
                                                             Vector<float, 4> c, NoBroadcast,
                                                             NoBroadcast, NoBroadcast) {
  return multiply<Mfma16x16x32<__bf16>>(a, b, c);
}

__forceinline__ auto __builtin_amdgcn_mfma_f32_16x16x32_f16(Vector<_Float16, 8> a,
                                                            Vector<_Float16, 8> b,
                                                            Vector<float, 4> c, NoBroadcast,
                                                            NoBroadcast, NoBroadcast) {
  return multiply<Mfma16x16x32<_Float16>>(a, b, c);
}

__forceinline__ auto __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(
    Vector<int, 8> a, Vector<int, 8> b, Vector<float, 4> c, int format_a, int format_b, int byte_a,
    int scales_a, int byte_b, int scales_b) {
  if (format_a > 1 || format_b > 1) PERFSUITE_NOT_EMULATED("an MFMA on FP6 or FP4");
  Mfma16x16x128::Operand left = {a, &kFp8Formats[format_a], {1, 1}};
  Mfma16x16x128::Operand right = {b, &kFp8Formats[format_b], {1, 1}};
  // For two scales that it knows to be 0, the compiler emits the instruction without scales.
  const int either = scales_a | scales_b;
  if (!__builtin_constant_p(either) || either) {
    Mfma16x16x128::fetch_scales(left, scales_a, byte_a);
    Mfma16x16x128::fetch_scales(right, scales_b, byte_b);
  }
  return multiply<Mfma16x16x128>(left, right, c);
}

}  // namespace perfsuite::emulated

using perfsuite::emulated::__builtin_amdgcn_mfma_f32_16x16x32_bf16;
using perfsuite::emulated::__builtin_amdgcn_mfma_f32_16x16x32_f16;
using perfsuite::emulated::__builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4;
