// Raw buffers: memory behind a descriptor, which reads as zeros and ignores writes beyond its end.
#pragma once

#include <perfsuite/emulated/control.h>
#include <perfsuite/emulated/copies.h>
#include <perfsuite/emulated/matrix.h>

namespace perfsuite::emulated {

struct Buffer {
  char* start;
  unsigned long bytes;

  // Each dword is checked by itself. The wave's offset is no part of the check.
  __forceinline__ unsigned valid_bytes(unsigned lane_offset, unsigned wanted) const {
    const unsigned long left = lane_offset < bytes ? bytes - lane_offset : 0;
    return left >= wanted ? wanted : left / 4 * 4;
  }

  __forceinline__ char* at(unsigned lane_offset, unsigned wave_offset) const {
    return start + lane_offset + wave_offset;
  }

  template <class Value, unsigned size>
  __forceinline__ Value load(unsigned lane_offset, unsigned wave_offset) const {
#ifdef __GFX9__
    meet([](const Meeting&) { perfsuite_count_load(kVectorMemory); }, nullptr);
#endif
    Value value = {};
    __builtin_memcpy(&value, at(lane_offset, wave_offset), valid_bytes(lane_offset, size));
    return value;
  }
};

}  // namespace perfsuite::emulated

using __amdgpu_buffer_rsrc_t = perfsuite::emulated::Buffer;

__forceinline__ __amdgpu_buffer_rsrc_t __builtin_amdgcn_make_buffer_rsrc(
    perfsuite::emulated::AnyPointer start, short stride, long bytes, int) {
  if (stride) PERFSUITE_NOT_EMULATED("a buffer with a stride");
#ifndef __gfx1250__
  bytes = unsigned(bytes);  // the descriptor's field has 32 bits
#endif
  return {start + 0, (unsigned long)bytes};
}

#define PERFSUITE_BUFFER_ACCESS(bits, ...)                                                       \
  __forceinline__ __VA_ARGS__ __builtin_amdgcn_raw_buffer_load_b##bits(                          \
      __amdgpu_buffer_rsrc_t buffer, int lane_offset, int wave_offset, int) {                    \
    return buffer.load<__VA_ARGS__, bits / 8>(lane_offset, wave_offset);                         \
  }                                                                                              \
  __forceinline__ void __builtin_amdgcn_raw_buffer_store_b##bits(                                \
      __VA_ARGS__ value, __amdgpu_buffer_rsrc_t buffer, int lane_offset, int wave_offset, int) { \
    __builtin_memcpy(buffer.at(lane_offset, wave_offset), &value,                                \
                     buffer.valid_bytes(lane_offset, bits / 8));                                 \
  }
PERFSUITE_BUFFER_ACCESS(8, unsigned char)
PERFSUITE_BUFFER_ACCESS(16, unsigned short)
PERFSUITE_BUFFER_ACCESS(32, unsigned)
PERFSUITE_BUFFER_ACCESS(64, perfsuite::emulated::Vector<unsigned, 2>)
PERFSUITE_BUFFER_ACCESS(96, perfsuite::emulated::Vector<unsigned, 3>)
PERFSUITE_BUFFER_ACCESS(128, perfsuite::emulated::Vector<unsigned, 4>)
#undef PERFSUITE_BUFFER_ACCESS
