// The WMMAs of gfx1250, its split barriers, and its asynchronous copies.
#pragma once

#include <perfsuite/emulated/gfx1100.h>  // for permlanex16
#include <perfsuite/emulated/tdm.h>

namespace perfsuite::emulated {

// `Element` is __bf16 or _Float16.
template <class Element>
struct Wmma16x16x32 {
  static constexpr unsigned kSize = 16, kDepth = 32, kElements = 16;
  using Operand = Vector<Element, kElements>;
  using Accumulator = Vector<float, 8>;

  static float value(const Operand& operand, unsigned element) { return operand[element]; }
  static constexpr unsigned k_of(unsigned lane, unsigned element) {
    return 16 * (element / 8) + 8 * (lane / 16) + element % 8;
  }
  static constexpr unsigned row_of(unsigned lane, unsigned element) {
    return 8 * (lane / 16) + element;
  }
};

__forceinline__ int known_barrier(int id) {
  if (id != kWorkgroupBarrier && id != kClusterBarrier) PERFSUITE_NOT_EMULATED("a named barrier");
  return id;
}

// In both, `offset` moves the source and the destination.
__forceinline__ void load_async(AnyPointer from, AnyPointer lds, int offset, unsigned bytes) {
  char* to = perfsuite_find_lds(lds.address + offset, bytes);
  copy_by_lanes<kAsync>({to, from + offset, bytes, bytes});
}

__forceinline__ void store_async(AnyPointer to, AnyPointer lds, int offset, unsigned bytes) {
  const char* from = perfsuite_find_lds(lds.address + offset, bytes);
  copy_by_lanes<kAsync>({to + offset, from, bytes, bytes});
}

}  // namespace perfsuite::emulated

// The last two arguments are hints to keep an operand for the next instruction.
#define PERFSUITE_WMMA(name, Element)                                                              \
  __forceinline__ auto name(bool negate_a, perfsuite::emulated::Vector<Element, 16> a,             \
                            bool negate_b, perfsuite::emulated::Vector<Element, 16> b,             \
                            short modify_c, perfsuite::emulated::Vector<float, 8> c, bool, bool) { \
    if (negate_a || negate_b || modify_c) PERFSUITE_NOT_EMULATED("a WMMA with modifiers");         \
    return perfsuite::emulated::multiply<perfsuite::emulated::Wmma16x16x32<Element>>(a, b, c);     \
  }
PERFSUITE_WMMA(__builtin_amdgcn_wmma_f32_16x16x32_bf16, __bf16)
PERFSUITE_WMMA(__builtin_amdgcn_wmma_f32_16x16x32_f16, _Float16)
#undef PERFSUITE_WMMA

#define PERFSUITE_CONTROL(name, control, operand)           \
  __forceinline__ void __builtin_amdgcn_##name(int value) { \
    using namespace perfsuite::emulated;                    \
    execute(Control::control, operand);                     \
  }
PERFSUITE_CONTROL(s_barrier_signal, kBarrierSignal, known_barrier(value))
PERFSUITE_CONTROL(s_barrier_wait, kBarrierWait, known_barrier(value))
PERFSUITE_CONTROL(s_wait_tensorcnt, kWaitTensor, value)
PERFSUITE_CONTROL(s_wait_asynccnt, kWaitAsync, value)
#undef PERFSUITE_CONTROL

#define PERFSUITE_ASYNC_COPIES(bits)                                                              \
  __forceinline__ void __builtin_amdgcn_global_load_async_to_lds_b##bits(                         \
      perfsuite::emulated::AnyPointer from, perfsuite::emulated::AnyPointer lds, int offset,      \
      int) {                                                                                      \
    load_async(from, lds, offset, bits / 8);                                                      \
  }                                                                                               \
  __forceinline__ void __builtin_amdgcn_global_store_async_from_lds_b##bits(                      \
      perfsuite::emulated::AnyPointer to, perfsuite::emulated::AnyPointer lds, int offset, int) { \
    store_async(to, lds, offset, bits / 8);                                                       \
  }                                                                                               \
  __forceinline__ void __builtin_amdgcn_cluster_load_async_to_lds_b##bits(                        \
      perfsuite::emulated::AnyPointer from, perfsuite::emulated::AnyPointer lds, int offset, int, \
      int mask) {                                                                                 \
    perfsuite::emulated::check_multicast(mask & 0xFFFF, from.address + offset);                   \
    load_async(from, lds, offset, bits / 8);                                                      \
  }
PERFSUITE_ASYNC_COPIES(8)
PERFSUITE_ASYNC_COPIES(32)
PERFSUITE_ASYNC_COPIES(64)
PERFSUITE_ASYNC_COPIES(128)
#undef PERFSUITE_ASYNC_COPIES
