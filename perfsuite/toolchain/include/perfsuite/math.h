// Common math. Each function comes as `namef(float)`, `name(float)` and `name(double)`.
#pragma once

#include <perfsuite/series.h>

// The last overload takes integers and mixed arguments, which C++ computes in double.
#define PERFSUITE_UNARY(name, of_float, of_double)             \
  PERFSUITE_INLINE float name##f(float x) { return of_float; } \
  PERFSUITE_INLINE float name(float x) { return name##f(x); }  \
  PERFSUITE_INLINE double name(double x) { return of_double; } \
  template <class Integer, class = decltype(Integer() % 1)>    \
  PERFSUITE_INLINE double name(Integer x) {                    \
    return name(double(x));                                    \
  }
#define PERFSUITE_BINARY(name, of_float, of_double)                       \
  PERFSUITE_INLINE float name##f(float x, float y) { return of_float; }   \
  PERFSUITE_INLINE float name(float x, float y) { return name##f(x, y); } \
  PERFSUITE_INLINE double name(double x, double y) { return of_double; }  \
  template <class Left, class Right>                                      \
  PERFSUITE_INLINE double name(Left x, Right y) {                         \
    return name(double(x), double(y));                                    \
  }
#define PERFSUITE_UNARY_BUILTIN(name) \
  PERFSUITE_UNARY(name, __builtin_##name##f(x), __builtin_##name(x))
#define PERFSUITE_BINARY_BUILTIN(name) \
  PERFSUITE_BINARY(name, __builtin_##name##f(x, y), __builtin_##name(x, y))

PERFSUITE_UNARY_BUILTIN(fabs)
PERFSUITE_UNARY_BUILTIN(floor)
PERFSUITE_UNARY_BUILTIN(ceil)
PERFSUITE_UNARY_BUILTIN(trunc)
PERFSUITE_UNARY_BUILTIN(round)
PERFSUITE_UNARY_BUILTIN(rint)
PERFSUITE_UNARY_BUILTIN(nearbyint)
PERFSUITE_UNARY_BUILTIN(sqrt)
PERFSUITE_BINARY_BUILTIN(fmin)
PERFSUITE_BINARY_BUILTIN(fmax)
PERFSUITE_BINARY_BUILTIN(fmod)
PERFSUITE_BINARY_BUILTIN(copysign)

PERFSUITE_UNARY(rsqrt, 1 / sqrtf(x), 1 / sqrt(x))
PERFSUITE_UNARY(exp, __builtin_expf(x), perfsuite::series::exp(x))
PERFSUITE_UNARY(exp2, __builtin_exp2f(x), exp(x* perfsuite::series::kLn2))
PERFSUITE_UNARY(expm1, perfsuite::series::expm1(x), perfsuite::series::expm1(x))
PERFSUITE_UNARY(log, __builtin_logf(x), perfsuite::series::log(x))
PERFSUITE_UNARY(log2, __builtin_log2f(x), log(x) / perfsuite::series::kLn2)
PERFSUITE_UNARY(log10, __builtin_log10f(x), log(x) / 2.302585092994046)
PERFSUITE_UNARY(sin, perfsuite::series::sine(x, 0), perfsuite::series::sine(x, 0))
PERFSUITE_UNARY(cos, perfsuite::series::sine(x, 1), perfsuite::series::sine(x, 1))
PERFSUITE_UNARY(tan, sin(x) / cos(x), sin(x) / cos(x))
PERFSUITE_UNARY(tanh, perfsuite::series::tanh(x), perfsuite::series::tanh(x))
PERFSUITE_BINARY(pow, perfsuite::series::pow(x, y), perfsuite::series::pow(x, y))

#undef PERFSUITE_UNARY
#undef PERFSUITE_BINARY
#undef PERFSUITE_UNARY_BUILTIN
#undef PERFSUITE_BINARY_BUILTIN

// In single precision only.
PERFSUITE_INLINE float erff(float x) { return perfsuite::series::erf(x); }
PERFSUITE_INLINE float log1pf(float x) { return perfsuite::series::log1p(x); }
PERFSUITE_INLINE float ldexpf(float x, int exponent) { return __builtin_ldexpf(x, exponent); }
PERFSUITE_INLINE void sincosf(float x, float* sine, float* cosine) {
  *sine = sinf(x);
  *cosine = cosf(x);
}

PERFSUITE_INLINE float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
PERFSUITE_INLINE float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
PERFSUITE_INLINE double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }

PERFSUITE_INLINE bool isnan(double x) { return __builtin_isnan(x); }
PERFSUITE_INLINE bool isinf(double x) { return __builtin_isinf(x); }
PERFSUITE_INLINE bool isfinite(double x) { return __builtin_isfinite(x); }
PERFSUITE_INLINE bool signbit(double x) { return __builtin_signbit(x); }

// The fast forms.
PERFSUITE_INLINE float __expf(float x) { return exp2f(x * 1.442695041f); }
PERFSUITE_INLINE float __logf(float x) { return log2f(x) * 0.6931471806f; }
PERFSUITE_INLINE float __log2f(float x) { return log2f(x); }
PERFSUITE_INLINE float __powf(float x, float y) { return exp2f(y * log2f(x)); }
PERFSUITE_INLINE float __sinf(float x) { return __builtin_sinf(x); }
PERFSUITE_INLINE float __cosf(float x) { return __builtin_cosf(x); }
PERFSUITE_INLINE float __fdividef(float x, float y) { return x / y; }
PERFSUITE_INLINE float __frcp_rn(float x) { return 1 / x; }
PERFSUITE_INLINE float __fsqrt_rn(float x) { return sqrtf(x); }
PERFSUITE_INLINE float __frsqrt_rn(float x) { return rsqrtf(x); }
PERFSUITE_INLINE float __fadd_rn(float x, float y) { return x + y; }
PERFSUITE_INLINE float __fmul_rn(float x, float y) { return x * y; }
PERFSUITE_INLINE float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
PERFSUITE_INLINE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
PERFSUITE_INLINE int __float2int_rn(float x) { return rintf(x); }
PERFSUITE_INLINE int __float2int_rz(float x) { return x; }
PERFSUITE_INLINE float __int2float_rn(int x) { return x; }

constexpr int abs(int x) { return x < 0 ? -x : x; }
constexpr long abs(long x) { return x < 0 ? -x : x; }
constexpr long long abs(long long x) { return x < 0 ? -x : x; }
PERFSUITE_INLINE float abs(float x) { return fabsf(x); }
PERFSUITE_INLINE double abs(double x) { return fabs(x); }

PERFSUITE_INLINE float min(float x, float y) { return fminf(x, y); }
PERFSUITE_INLINE float max(float x, float y) { return fmaxf(x, y); }
PERFSUITE_INLINE double min(double x, double y) { return fmin(x, y); }
PERFSUITE_INLINE double max(double x, double y) { return fmax(x, y); }

template <class Left, class Right>
constexpr auto min(Left x, Right y) -> decltype(x + y) {
  return y < x ? y : x;
}
template <class Left, class Right>
constexpr auto max(Left x, Right y) -> decltype(x + y) {
  return x < y ? y : x;
}
