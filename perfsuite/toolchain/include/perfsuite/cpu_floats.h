// The conversions that clang calls a library for on x86-64. We link none, so they are here.
#pragma once

#include <perfsuite/bits.h>
#include <perfsuite/minifloat.h>

namespace perfsuite {

template <int mantissa_bits, int bias>
__forceinline__ unsigned short round_to_16_bits(double value) {
  constexpr unsigned kInfinity = 0x7FFF >> mantissa_bits << mantissa_bits;
  const auto bits = __builtin_bit_cast(unsigned long long, value);
  if (bits << 1 > 0x7FFull << 53) return 0x7FFF;
  const unsigned magnitude = Minifloat<mantissa_bits, bias>::encode(value);
  return (bits >> 63 << 15) | (magnitude < kInfinity ? magnitude : kInfinity);
}

}  // namespace perfsuite

// A 16-bit float is returned in the low bits of a float's register. Under its own type, the
// compiler may widen it on the way and call the same function to narrow it again.
extern "C" {

float __truncsfbf2(float value) {
  const unsigned bits = __builtin_bit_cast(unsigned, value);
  const bool is_nan = bits << 1 > 0xFF000000;
  return __uint_as_float(is_nan ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

float __truncdfbf2(double value) {
  return __uint_as_float(perfsuite::round_to_16_bits<7, 127>(value));
}
float __truncdfhf2(double value) {
  return __uint_as_float(perfsuite::round_to_16_bits<10, 15>(value));
}

#ifndef __F16C__
float __truncsfhf2(float value) { return __truncdfhf2(value); }

float __extendhfsf2(_Float16 value) {
  const unsigned bits = __builtin_bit_cast(unsigned short, value), code = bits & 0x7FFF;
  const float magnitude = code >= 0x7C00 ? __builtin_bit_cast(float, 0x7F800000 | code << 13)
                                         : perfsuite::Minifloat<10, 15>::decode(code);
  return bits >> 15 ? -magnitude : magnitude;
}
#endif
}
