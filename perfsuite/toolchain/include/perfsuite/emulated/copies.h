// Asynchronous copies in which each lane moves a few bytes of its own.
#pragma once

#include <perfsuite/cpu.h>

namespace perfsuite::emulated {

// The runtime keeps `copy` until it is time to call its `land`. For a WaveOperation to call.
template <class Copy>
void start_copy(Counter counter, const Copy& copy) {
  const auto land = [](const void* details) { static_cast<const Copy*>(details)->land(); };
  perfsuite_start_copy(counter, land, &copy, sizeof copy);
}

struct LaneCopy {
  char* to;
  const char* from;
  unsigned bytes;
  unsigned valid_bytes;  // zeros take the place of the rest
};

struct WaveCopy {
  LaneCopy lanes[PERFSUITE_WAVE_SIZE];

  void land() const {
    for (const LaneCopy& lane : lanes) {
      if (lane.bytes > lane.valid_bytes) __builtin_memset(lane.to, 0, lane.bytes);
      if (lane.valid_bytes) __builtin_memcpy(lane.to, lane.from, lane.valid_bytes);
    }
  }
};

template <Counter counter>
__forceinline__ void copy_by_lanes(LaneCopy mine) {
  meet(
      [](const Meeting& meeting) {
        WaveCopy copy = {};
        for_each_lane<LaneCopy>(meeting,
                                [&](unsigned lane, LaneCopy& its) { copy.lanes[lane] = its; });
        start_copy(counter, copy);
      },
      &mine);
}

// A pointer of any address space.
struct AnyPointer {
  template <class Target>
  __forceinline__ AnyPointer(Target* pointer) : address((__UINTPTR_TYPE__)pointer) {}
  __forceinline__ char* operator+(long offset) const { return (char*)address + offset; }

  __UINTPTR_TYPE__ address;
};

}  // namespace perfsuite::emulated
