// The clusters of gfx1250: a workgroup's place in one, their barrier, and multicast.
#pragma once

#include <perfsuite/emulated/control.h>

#define PERFSUITE_CLUSTER_ALONG(axis)                                           \
  __forceinline__ unsigned __builtin_amdgcn_cluster_id_##axis() {               \
    return blockIdx.axis / perfsuite_position->cluster_size.axis;               \
  }                                                                             \
  __forceinline__ unsigned __builtin_amdgcn_cluster_workgroup_id_##axis() {     \
    return blockIdx.axis % perfsuite_position->cluster_size.axis;               \
  }                                                                             \
  __forceinline__ unsigned __builtin_amdgcn_cluster_workgroup_max_id_##axis() { \
    return perfsuite_position->cluster_size.axis - 1;                           \
  }
PERFSUITE_CLUSTER_ALONG(x)
PERFSUITE_CLUSTER_ALONG(y)
PERFSUITE_CLUSTER_ALONG(z)
#undef PERFSUITE_CLUSTER_ALONG

__forceinline__ unsigned __builtin_amdgcn_cluster_workgroup_flat_id() {
  const perfsuite::Index size = perfsuite_position->cluster_size;
  return blockIdx.x % size.x + size.x * (blockIdx.y % size.y + size.y * (blockIdx.z % size.z));
}

__forceinline__ unsigned __builtin_amdgcn_cluster_workgroup_max_flat_id() {
  const perfsuite::Index size = perfsuite_position->cluster_size;
  return size.x * size.y * size.z - 1;
}

__forceinline__ void __builtin_amdgcn_s_cluster_barrier() {
  using namespace perfsuite;
  emulated::execute(emulated::Control::kBarrier);
  meet(
      [](const Meeting&) {
        if (perfsuite_is_first_wave()) perfsuite_cluster_signal();
        perfsuite_cluster_wait();
      },
      nullptr, /*whole_wave=*/true);
}

namespace perfsuite::emulated {

// Each workgroup makes its own copy. What is checked is that all in the mask ask for the same.
__forceinline__ void check_multicast(unsigned mask, __UINT64_TYPE__ identity) {
  if (!mask) return;
  if (mask >> __builtin_amdgcn_cluster_workgroup_max_flat_id() > 1) {
    perfsuite_fault("a multicast's mask names a workgroup beyond the cluster");
  }
  if (!(mask >> __builtin_amdgcn_cluster_workgroup_flat_id() & 1)) {
    perfsuite_fault("a multicast's mask leaves out the workgroup that issues it");
  }
  perfsuite_note_multicast(mask, identity);
}

}  // namespace perfsuite::emulated
