// What `__half` and `__hip_bfloat16` have in common: each wraps one of clang's own types.
#pragma once

#include <hip/hip_runtime.h>
#include <type_traits>

namespace perfsuite {

#define PERFSUITE_OPERATOR(Type, op, ...)                                                    \
  friend __host__ __device__ Type operator op(Type left, Type right) { return __VA_ARGS__; } \
  __host__ __device__ Type& operator op## = (Type right) { return *this = *this op right; }
#define PERFSUITE_COMPARISON(op)                                             \
  friend __host__ __device__ bool operator op(Float16 left, Float16 right) { \
    return left.data op right.data;                                          \
  }

template <class Native>
struct Float16 {
  Native data;

  Float16() = default;
  template <class Number, std::enable_if_t<!__is_class(Number), int> = 0>
  constexpr Float16(Number value) : data(static_cast<Native>(value)) {}
  constexpr operator float() const { return data; }
  constexpr explicit operator Native() const { return data; }

  __host__ __device__ Float16 operator-() const { return -data; }
  PERFSUITE_OPERATOR(Float16, +, left.data + right.data)
  PERFSUITE_OPERATOR(Float16, -, left.data - right.data)
  PERFSUITE_OPERATOR(Float16, *, left.data* right.data)
  PERFSUITE_OPERATOR(Float16, /, left.data / right.data)
  PERFSUITE_COMPARISON(==)
  PERFSUITE_COMPARISON(!=)
  PERFSUITE_COMPARISON(<)
  PERFSUITE_COMPARISON(<=)
  PERFSUITE_COMPARISON(>)
  PERFSUITE_COMPARISON(>=)
};

template <class Scalar>
struct alignas(4) Pair {
  Scalar x, y;

  PERFSUITE_OPERATOR(Pair, +, {left.x + right.x, left.y + right.y})
  PERFSUITE_OPERATOR(Pair, -, {left.x - right.x, left.y - right.y})
  PERFSUITE_OPERATOR(Pair, *, {left.x * right.x, left.y * right.y})
  PERFSUITE_OPERATOR(Pair, /, {left.x / right.x, left.y / right.y})
};

#undef PERFSUITE_OPERATOR
#undef PERFSUITE_COMPARISON

template <class Value>
__device__ __forceinline__ Value add_atomically(Value* address, Value value) {
  using Bits = std::conditional_t<sizeof(Value) == 2, unsigned short, unsigned>;
  Bits* place = reinterpret_cast<Bits*>(address);
  for (Bits old = *place;;) {
    const Bits sum = __builtin_bit_cast(Bits, __builtin_bit_cast(Value, old) + value);
    if (__atomic_compare_exchange_n(place, &old, sum, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      return __builtin_bit_cast(Value, old);
    }
  }
}

}  // namespace perfsuite

// The functions of one such type and its pair, with `word` where HIP's names say which.
#define PERFSUITE_FLOAT16_FUNCTIONS(One, Two, word)                                            \
  __device__ inline One __float2##word(float x) { return x; }                                  \
  __device__ inline One __float2##word##_rn(float x) { return x; }                             \
  __device__ inline One __double2##word(double x) { return x; }                                \
  __device__ inline One __int2##word##_rn(int x) { return x; }                                 \
  __device__ inline float __##word##2float(One x) { return x; }                                \
  __device__ inline unsigned short __##word##_as_ushort(One x) {                               \
    return __builtin_bit_cast(unsigned short, x);                                              \
  }                                                                                            \
  __device__ inline short __##word##_as_short(One x) { return __builtin_bit_cast(short, x); }  \
  __device__ inline One __ushort_as_##word(unsigned short x) {                                 \
    return __builtin_bit_cast(One, x);                                                         \
  }                                                                                            \
  __device__ inline One __short_as_##word(short x) { return __builtin_bit_cast(One, x); }      \
  __device__ inline One __hadd(One x, One y) { return x + y; }                                 \
  __device__ inline One __hsub(One x, One y) { return x - y; }                                 \
  __device__ inline One __hmul(One x, One y) { return x * y; }                                 \
  __device__ inline One __hdiv(One x, One y) { return x / y; }                                 \
  __device__ inline One __hfma(One x, One y, One z) { return fmaf(x, y, z); }                  \
  __device__ inline One __hneg(One x) { return -x; }                                           \
  __device__ inline One __habs(One x) { return fabsf(x); }                                     \
  __device__ inline One __hmax(One x, One y) { return fmaxf(x, y); }                           \
  __device__ inline One __hmin(One x, One y) { return fminf(x, y); }                           \
  __device__ inline One hexp(One x) { return expf(x); }                                        \
  __device__ inline One hexp2(One x) { return exp2f(x); }                                      \
  __device__ inline One hlog(One x) { return logf(x); }                                        \
  __device__ inline One hsqrt(One x) { return sqrtf(x); }                                      \
  __device__ inline One hrsqrt(One x) { return rsqrtf(x); }                                    \
  __device__ inline One hrcp(One x) { return 1 / float(x); }                                   \
  __device__ inline bool __heq(One x, One y) { return x == y; }                                \
  __device__ inline bool __hne(One x, One y) { return x < y || x > y; }                        \
  __device__ inline bool __hlt(One x, One y) { return x < y; }                                 \
  __device__ inline bool __hle(One x, One y) { return x <= y; }                                \
  __device__ inline bool __hgt(One x, One y) { return x > y; }                                 \
  __device__ inline bool __hge(One x, One y) { return x >= y; }                                \
  __device__ inline bool __hisnan(One x) { return x != x; }                                    \
  __device__ inline Two make_##word##2(One x, One y) { return {x, y}; }                        \
  __device__ inline Two __halves2##word##2(One x, One y) { return {x, y}; }                    \
  __device__ inline Two __##word##2##word##2(One x) { return {x, x}; }                         \
  __device__ inline Two __float2##word##2_rn(float x) { return {x, x}; }                       \
  __device__ inline Two __floats2##word##2_rn(float x, float y) { return {x, y}; }             \
  __device__ inline Two __float22##word##2_rn(float2 v) { return {v.x, v.y}; }                 \
  __device__ inline float2 __##word##22float2(Two v) { return make_float2(v.x, v.y); }         \
  __device__ inline One __low2##word(Two v) { return v.x; }                                    \
  __device__ inline One __high2##word(Two v) { return v.y; }                                   \
  __device__ inline float __low2float(Two v) { return v.x; }                                   \
  __device__ inline float __high2float(Two v) { return v.y; }                                  \
  __device__ inline Two __hadd2(Two u, Two v) { return u + v; }                                \
  __device__ inline Two __hsub2(Two u, Two v) { return u - v; }                                \
  __device__ inline Two __hmul2(Two u, Two v) { return u * v; }                                \
  __device__ inline Two __h2div(Two u, Two v) { return u / v; }                                \
  __device__ inline Two __hneg2(Two v) { return {-v.x, -v.y}; }                                \
  __device__ inline Two __hfma2(Two u, Two v, Two w) {                                         \
    return {__hfma(u.x, v.x, w.x), __hfma(u.y, v.y, w.y)};                                     \
  }                                                                                            \
  __device__ inline One atomicAdd(One* address, One x) {                                       \
    return perfsuite::add_atomically(address, x);                                              \
  }                                                                                            \
  __device__ inline Two atomicAdd(Two* address, Two v) {                                       \
    return perfsuite::add_atomically(address, v);                                              \
  }                                                                                            \
  __device__ inline One unsafeAtomicAdd(One* address, One x) { return atomicAdd(address, x); } \
  __device__ inline Two unsafeAtomicAdd(Two* address, Two v) { return atomicAdd(address, v); }
