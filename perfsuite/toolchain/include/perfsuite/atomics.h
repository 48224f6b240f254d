// HIP's atomics: relaxed, and of the device's scope.
#pragma once

namespace perfsuite {

// Keeps an argument out of deduction, so that `atomicAdd(&an_unsigned, 1)` converts.
template <class Value>
struct Given {
  using type = Value;
};

template <class Value>
__device__ __forceinline__ bool replace(Value* address, Value& expected, Value desired) {
  return __scoped_atomic_compare_exchange(address, &expected, &desired, false, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

template <class Value, class Change>
__device__ __forceinline__ Value update(Value* address, Change change) {
  Value old = *address;
  while (!replace(address, old, change(old))) continue;
  return old;
}

}  // namespace perfsuite

#define PERFSUITE_ATOMIC(name, builtin)                                                 \
  template <class Value>                                                                \
  __device__ __forceinline__ Value name(Value* address,                                 \
                                        typename perfsuite::Given<Value>::type value) { \
    return builtin(address, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);            \
  }
PERFSUITE_ATOMIC(atomicAdd, __scoped_atomic_fetch_add)
PERFSUITE_ATOMIC(unsafeAtomicAdd, __scoped_atomic_fetch_add)
PERFSUITE_ATOMIC(atomicSub, __scoped_atomic_fetch_sub)
PERFSUITE_ATOMIC(atomicMin, __scoped_atomic_fetch_min)
PERFSUITE_ATOMIC(atomicMax, __scoped_atomic_fetch_max)
PERFSUITE_ATOMIC(atomicAnd, __scoped_atomic_fetch_and)
PERFSUITE_ATOMIC(atomicOr, __scoped_atomic_fetch_or)
PERFSUITE_ATOMIC(atomicXor, __scoped_atomic_fetch_xor)
#undef PERFSUITE_ATOMIC

template <class Value>
__device__ __forceinline__ Value atomicExch(Value* address,
                                            typename perfsuite::Given<Value>::type value) {
  Value old;
  __scoped_atomic_exchange(address, &value, &old, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  return old;
}

template <class Value>
__device__ __forceinline__ Value atomicCAS(Value* address,
                                           typename perfsuite::Given<Value>::type expected,
                                           typename perfsuite::Given<Value>::type desired) {
  perfsuite::replace(address, expected, desired);
  return expected;
}

__device__ __forceinline__ unsigned atomicInc(unsigned* address, unsigned last) {
  return perfsuite::update(address, [=](unsigned old) { return old >= last ? 0 : old + 1; });
}

__device__ __forceinline__ unsigned atomicDec(unsigned* address, unsigned last) {
  return perfsuite::update(address,
                           [=](unsigned old) { return old == 0 || old > last ? last : old - 1; });
}
