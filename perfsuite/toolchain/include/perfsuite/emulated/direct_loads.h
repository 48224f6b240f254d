// Loads straight to LDS, on gfx942 and gfx950. They count in vmcnt.
#pragma once

#include <perfsuite/emulated/buffers.h>
#include <perfsuite/emulated/lanes.h>

namespace perfsuite::emulated {

// Only the first lane's destination counts: the others follow it in lane order.
__forceinline__ void load_to_lds(AnyPointer lds, int offset, const char* from, unsigned bytes,
                                 unsigned valid_bytes) {
  if (bytes != 4 && bytes != 16)
    PERFSUITE_NOT_EMULATED("a direct load of other than 4 or 16 bytes");
  const unsigned base = __builtin_amdgcn_readfirstlane(lds.address);
  char* to = perfsuite_find_lds(base + offset + lane_id() * bytes, bytes);
  copy_by_lanes<kVectorMemory>({to, from, bytes, valid_bytes});
}

// In both, `offset` moves the source and the destination.
__forceinline__ void __builtin_amdgcn_global_load_lds(AnyPointer from, AnyPointer lds,
                                                      unsigned bytes, int offset, unsigned) {
  load_to_lds(lds, offset, from + offset, bytes, bytes);
}

__forceinline__ void __builtin_amdgcn_raw_ptr_buffer_load_lds(Buffer from, AnyPointer lds,
                                                              unsigned bytes, int lane_offset,
                                                              int wave_offset, int offset, int) {
  const unsigned checked = unsigned(lane_offset) + offset;
  load_to_lds(lds, offset, from.at(checked, wave_offset), bytes, from.valid_bytes(checked, bytes));
}

}  // namespace perfsuite::emulated

using perfsuite::emulated::__builtin_amdgcn_global_load_lds;
using perfsuite::emulated::__builtin_amdgcn_raw_ptr_buffer_load_lds;
