// float4 and its kin, with HIP's sizes, alignments and element-wise arithmetic.
#pragma once

#include <perfsuite/atomics.h>
#include <perfsuite/bits.h>

namespace perfsuite {

template <class Element, int count>
struct Vector;

template <class Element>
struct Vector<Element, 1> {
  Element x;
};
template <class Element>
struct alignas(2 * sizeof(Element)) Vector<Element, 2> {
  Element x, y;
};
template <class Element>
struct Vector<Element, 3> {
  Element x, y, z;
};
template <class Element>
struct alignas(4 * sizeof(Element)) Vector<Element, 4> {
  Element x, y, z, w;
};

template <class Element, int count, class Action>
PERFSUITE_INLINE Vector<Element, count> zip(Vector<Element, count> left,
                                            Vector<Element, count> right, Action act) {
  left.x = act(left.x, right.x);
  if constexpr (count > 1) left.y = act(left.y, right.y);
  if constexpr (count > 2) left.z = act(left.z, right.z);
  if constexpr (count > 3) left.w = act(left.w, right.w);
  return left;
}

#define PERFSUITE_OPERATOR(op)                                                                   \
  template <class Element, int count>                                                            \
  PERFSUITE_INLINE auto operator op(Vector<Element, count> left, Vector<Element, count> right) { \
    return zip(left, right, [](Element x, Element y) { return x op y; });                        \
  }                                                                                              \
  template <class Element, int count>                                                            \
  PERFSUITE_INLINE auto operator op(Vector<Element, count> left,                                 \
                                    typename Given<Element>::type y) {                           \
    return zip(left, left, [=](Element x, Element) { return x op y; });                          \
  }                                                                                              \
  template <class Element, int count>                                                            \
  PERFSUITE_INLINE auto operator op(typename Given<Element>::type x,                             \
                                    Vector<Element, count> right) {                              \
    return zip(right, right, [=](Element, Element y) { return x op y; });                        \
  }                                                                                              \
  template <class Element, int count, class Right>                                               \
  PERFSUITE_INLINE auto& operator op## = (Vector<Element, count> & left, Right right) {          \
    return left = left op right;                                                                 \
  }
PERFSUITE_OPERATOR(+)
PERFSUITE_OPERATOR(-)
PERFSUITE_OPERATOR(*)
PERFSUITE_OPERATOR(/)
#undef PERFSUITE_OPERATOR

}  // namespace perfsuite

#define PERFSUITE_VECTORS(name, Element)                                                  \
  using name##1 = perfsuite::Vector<Element, 1>;                                          \
  using name##2 = perfsuite::Vector<Element, 2>;                                          \
  using name##3 = perfsuite::Vector<Element, 3>;                                          \
  using name##4 = perfsuite::Vector<Element, 4>;                                          \
  constexpr name##1 make_##name##1(Element x) { return {x}; }                             \
  constexpr name##2 make_##name##2(Element x, Element y) { return {x, y}; }               \
  constexpr name##3 make_##name##3(Element x, Element y, Element z) { return {x, y, z}; } \
  constexpr name##4 make_##name##4(Element x, Element y, Element z, Element w) {          \
    return {x, y, z, w};                                                                  \
  }
PERFSUITE_VECTORS(char, char)
PERFSUITE_VECTORS(uchar, unsigned char)
PERFSUITE_VECTORS(short, short)
PERFSUITE_VECTORS(ushort, unsigned short)
PERFSUITE_VECTORS(int, int)
PERFSUITE_VECTORS(uint, unsigned)
PERFSUITE_VECTORS(long, long)
PERFSUITE_VECTORS(ulong, unsigned long)
PERFSUITE_VECTORS(longlong, long long)
PERFSUITE_VECTORS(ulonglong, unsigned long long)
PERFSUITE_VECTORS(float, float)
PERFSUITE_VECTORS(double, double)
#undef PERFSUITE_VECTORS

using uint = unsigned;
using ushort = unsigned short;

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(perfsuite::Index index) : x(index.x), y(index.y), z(index.z) {}
};
