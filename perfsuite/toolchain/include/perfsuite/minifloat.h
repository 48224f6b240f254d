// Rounding to and from the floating-point formats of 8 and 16 bits, in software.
#pragma once

namespace perfsuite {

// Magnitudes only, as if the exponent had no upper limit: signs, infinities and NaNs differ from
// format to format, and are the caller's.
template <int mantissa_bits, int bias>
struct Minifloat {
  // To the nearest, with ties to even.
  __host__ __device__ static __forceinline__ unsigned encode(double value) {
    const auto bits = __builtin_bit_cast(unsigned long long, value);
    const int exponent = int(bits >> 52 & 0x7FF) - 1023 + bias;
    const int dropped = 52 - mantissa_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53) return 0;
    const unsigned long long significand = bits << 12 >> 12 | 1ull << 52;
    const unsigned long long nudge = (1ull << (dropped - 1)) - 1 + (significand >> dropped & 1);
    const unsigned below = exponent < 1 ? 0 : (exponent - 1) << mantissa_bits;
    return below + unsigned((significand + nudge) >> dropped);
  }

  __host__ __device__ static __forceinline__ float decode(unsigned code) {
    const int exponent = code >> mantissa_bits;
    const unsigned mantissa = code & ((1 << mantissa_bits) - 1);
    const unsigned unit = unsigned((exponent ? exponent : 1) - bias - mantissa_bits + 127) << 23;
    return (exponent ? mantissa + (1 << mantissa_bits) : mantissa) *
           __builtin_bit_cast(float, unit);
  }
};

}  // namespace perfsuite
