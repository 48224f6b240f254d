// The builtins by which a lane learns where it is, and what the others hold.
#pragma once

#include <perfsuite/cpu.h>

#define PERFSUITE_PLACE_ALONG(axis)                                                         \
  __forceinline__ unsigned __builtin_amdgcn_workitem_id_##axis() { return threadIdx.axis; } \
  __forceinline__ unsigned __builtin_amdgcn_workgroup_id_##axis() { return blockIdx.axis; }
PERFSUITE_PLACE_ALONG(x)
PERFSUITE_PLACE_ALONG(y)
PERFSUITE_PLACE_ALONG(z)
#undef PERFSUITE_PLACE_ALONG

__forceinline__ unsigned __builtin_amdgcn_wavefrontsize() { return PERFSUITE_WAVE_SIZE; }

__forceinline__ unsigned __builtin_amdgcn_mbcnt_lo(unsigned mask, unsigned sum) {
  return sum + __builtin_popcount(mask & ((1ull << perfsuite::lane_id()) - 1));
}

__forceinline__ unsigned __builtin_amdgcn_mbcnt_hi(unsigned mask, unsigned sum) {
  return sum + __builtin_popcount(mask & ((1ull << perfsuite::lane_id()) - 1) >> 32);
}

__forceinline__ int __builtin_amdgcn_readfirstlane(int value) {
  using namespace perfsuite;
  meet(
      [](const Meeting& meeting) {
        const int first = *static_cast<int*>(meeting.operands[__builtin_ctzll(meeting.active)]);
        for_each_lane<int>(meeting, [&](unsigned, int& its) { its = first; });
      },
      &value);
  return value;
}

__forceinline__ int __builtin_amdgcn_readlane(int value, int lane) {
  return perfsuite::read_lane(value, lane);
}

__forceinline__ int __builtin_amdgcn_ds_bpermute(int byte_address, int value) {
  return perfsuite::read_lane(value, unsigned(byte_address) / 4);
}

__forceinline__ unsigned __builtin_amdgcn_ballot_w32(bool vote) { return perfsuite::ballot(vote); }

__forceinline__ unsigned long __builtin_amdgcn_ballot_w64(bool vote) {
  return perfsuite::ballot(vote);
}
