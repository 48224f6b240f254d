// Describes a kernel to the CPU runtime: where its arguments lie, and how to call it.
#pragma once

#include <perfsuite/cpu_abi.h>
#include <perfsuite/cpu_floats.h>

// cpu_assembly.py points every `extern __shared__` array here.
extern "C" {
alignas(1024) __attribute__((used)) __thread char perfsuite_dynamic_lds[PERFSUITE_LDS_BYTES];
}

namespace perfsuite {

template <class... Arguments>
constexpr Kernel lay_out() {
  static_assert(sizeof...(Arguments) <= kMaxParameters, "too many kernel arguments");
  Kernel kernel = {};
  unsigned end = 0;
  [[maybe_unused]] auto add = [&](unsigned size, unsigned alignment, bool is_pointer) {
    const unsigned offset = (end + alignment - 1) / alignment * alignment;
    kernel.parameters[kernel.parameter_count++] = {offset, size, is_pointer};
    end = offset + size;
  };
  (add(sizeof(Arguments), alignof(Arguments), __is_pointer(Arguments)), ...);
  return kernel;
}

template <class Argument>
struct Unpacked {
  explicit Unpacked(const char* place) { __builtin_memcpy(bytes, place, sizeof bytes); }
  Argument& value() { return *reinterpret_cast<Argument*>(bytes); }
  alignas(Argument) char bytes[sizeof(Argument)];
};

template <class Integer, Integer... indices>
struct Call {
  template <auto function, class... Arguments>
  static void invoke([[maybe_unused]] const char* buffer) {
    [[maybe_unused]] static constexpr Kernel layout = lay_out<Arguments...>();
    function(Unpacked<Arguments>(buffer + layout.parameters[indices].offset).value()...);
  }
};

template <auto function, class... Arguments>
constexpr Kernel describe(void (*)(Arguments...), const unsigned* static_lds_bytes) {
  using Caller = __make_integer_seq<Call, unsigned, sizeof...(Arguments)>;
  Kernel kernel = lay_out<Arguments...>();
  kernel.wave_size = PERFSUITE_WAVE_SIZE;
  kernel.lds_limit_bytes = PERFSUITE_LDS_BYTES;
  kernel.static_lds_bytes = static_lds_bytes;
  kernel.invoke = Caller::template invoke<function, Arguments...>;
  kernel.dynamic_lds = []() -> char* { return perfsuite_dynamic_lds; };
  return kernel;
}

}  // namespace perfsuite

// cpu_assembly.py defines the count of static LDS, which the compiler cannot tell.
#define PERFSUITE_ENTRY(index, ...)                                                                \
  extern "C" const unsigned perfsuite_static_lds_##index;                                          \
  extern "C"                                                                                       \
      __attribute__((visibility("default"))) constexpr perfsuite::Kernel perfsuite_entry_##index = \
          perfsuite::describe<(__VA_ARGS__)>(__VA_ARGS__, &perfsuite_static_lds_##index);
