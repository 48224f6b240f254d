// Integer intrinsics, reinterpreting casts and plain memory.
#pragma once

#include <stddef.h>

#define PERFSUITE_INLINE __host__ __device__ __forceinline__

PERFSUITE_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
PERFSUITE_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
PERFSUITE_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
PERFSUITE_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
PERFSUITE_INLINE int __ffs(int x) { return __builtin_ffs(x); }
PERFSUITE_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }
PERFSUITE_INLINE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
PERFSUITE_INLINE unsigned __umulhi(unsigned x, unsigned y) { return 1ull * x * y >> 32; }
PERFSUITE_INLINE int __mulhi(int x, int y) { return 1ll * x * y >> 32; }

PERFSUITE_INLINE unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned long long bytes = 1ull * high << 32 | low;
  unsigned result = 0;
  for (int place = 0; place < 4; ++place) {
    result |= (bytes >> 8 * (selector >> 4 * place & 7) & 0xFF) << 8 * place;
  }
  return result;
}

PERFSUITE_INLINE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
PERFSUITE_INLINE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
PERFSUITE_INLINE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
PERFSUITE_INLINE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
PERFSUITE_INLINE long long __double_as_longlong(double x) {
  return __builtin_bit_cast(long long, x);
}
PERFSUITE_INLINE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

template <class Value>
PERFSUITE_INLINE Value __ldg(const Value* address) {
  return *address;
}

PERFSUITE_INLINE void* memcpy(void* to, const void* from, size_t bytes) {
  return __builtin_memcpy(to, from, bytes);
}
PERFSUITE_INLINE void* memset(void* to, int value, size_t bytes) {
  return __builtin_memset(to, value, bytes);
}
