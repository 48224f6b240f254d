// The kernels of test_emulation.py for gfx1250. They run in clusters of four workgroups.
#include <hip/hip_runtime.h>

#define ENTRY(name) __device__ __noinline__ void name(int* x, int* y, int* lds, int i)

using Intx4 = int __attribute__((ext_vector_type(4)));
using Intx8 = int __attribute__((ext_vector_type(8)));

__device__ int rank() { return __builtin_amdgcn_cluster_workgroup_flat_id(); }

__device__ Intx4 addresses(int* x, int* lds, int type = 2) {
  return Intx4{1, int(size_t(lds)), int(size_t(x)), int(size_t(x) >> 32) | type << 30};
}

// Rows of 32 integers.
__device__ Intx8 geometry(int rows, int options = 0, int valid_columns = 32) {
  return Intx8{2 << 16 | options, valid_columns << 16, rows << 16, 32 << 16, rows, 32, 0, 0};
}

__device__ void load(int i, Intx4 where, Intx8 what) {
  if (i < 32) __builtin_amdgcn_tensor_load_to_lds_d2(where, what, 0);
}

__device__ void finish_load() {
  __builtin_amdgcn_s_wait_tensorcnt(0);
  __syncthreads();
}

ENTRY(tdm_with_split_barrier) {
  if (i < 32) __builtin_amdgcn_tensor_load_to_lds(addresses(x, lds), geometry(8), {}, {}, 0);
  asm volatile("s_wait_tensorcnt 0x0\n\ts_wait_dscnt 0\n\ts_barrier_signal -1" ::: "memory");
  __builtin_amdgcn_s_barrier_wait(-1);
  y[i] = lds[255 - i];
}

// A gap of 3 integers after every 16, and nothing beyond the 21st column.
ENTRY(tdm_pads_and_fills_with_zeros) {
  load(i, addresses(x, lds), geometry(8, 1 << 20 | 3 << 22 | 2 << 25, 21));
  finish_load();
  const int j = 255 - i;
  y[i] = lds[j + j / 16 * 3] + (j % 32 < 21 ? 0 : x[j]);
}

ENTRY(tdm_behind_syncthreads) {
  load(i, addresses(x, lds), geometry(8));
  __syncthreads();
  y[i] = lds[255 - i];
}

// Each workgroup loads the blocks of the whole cluster.
#define MULTICAST(name, start, mask)                    \
  ENTRY(name) {                                         \
    load(i, addresses(start, lds), geometry(32, mask)); \
    finish_load();                                      \
    __builtin_amdgcn_s_cluster_barrier();               \
    y[i] = lds[rank() * 256 + 255 - i];                 \
  }
MULTICAST(tdm_multicast, x - rank() * 256, 0b1111)
MULTICAST(multicasts_differ, x, 0b1111)
MULTICAST(mask_beyond_cluster, x - rank() * 256, 0b11111)
MULTICAST(mask_without_itself, x - rank() * 256, 0b0111)

#define ASYNC(name, wait)                                                 \
  ENTRY(name) {                                                           \
    __builtin_amdgcn_cluster_load_async_to_lds_b128(                      \
        (__attribute__((address_space(1))) Intx4*)(x - rank() * 256) + i, \
        (__attribute__((address_space(3))) Intx4*)lds + i, 0, 0, 0b1111); \
    wait(0);                                                              \
    __syncthreads();                                                      \
    y[i] = lds[rank() * 256 + 255 - i];                                   \
  }
ASYNC(async_multicast, __builtin_amdgcn_s_wait_asynccnt)
ASYNC(async_under_the_other_counter, __builtin_amdgcn_s_wait_tensorcnt)

// Each workgroup clears its neighbour's output, and keeps its own block in LDS meanwhile.
#define EXCHANGE(name, barrier)                     \
  ENTRY(name) {                                     \
    int* neighbour = y + (rank() % 2 ? -256 : 256); \
    lds[i] = x[i];                                  \
    neighbour[i] = 0;                               \
    barrier();                                      \
    y[i] += lds[255 - i];                           \
  }
EXCHANGE(through_the_cluster, __builtin_amdgcn_s_cluster_barrier)
EXCHANGE(no_cluster_barrier, __syncthreads)

ENTRY(cluster_never_signalled) { __builtin_amdgcn_s_barrier_wait(-3); }

ENTRY(tdm_without_its_type) { load(i, addresses(x, lds, 0), geometry(8)); }

ENTRY(tdm_in_3d) {
  __builtin_amdgcn_tensor_load_to_lds(addresses(x, lds), geometry(8), Intx4{2, 0, 0, 0}, {}, 0);
}

template <auto... entries>
__device__ void choose(int entry, auto... arguments) {
  ((entry-- == 0 ? entries(arguments...) : void()), ...);
}

extern "C" __global__ void __attribute__((cluster_dims(4, 1, 1))) k(int* x, int* y, int entry) {
  __shared__ __attribute__((aligned(16))) int lds[1024];
  const int block = __builtin_amdgcn_cluster_id_x() * 4 + __builtin_amdgcn_cluster_workgroup_id_x();
  choose<ENTRIES>(entry, x + block * 256, y + block * 256, lds, int(threadIdx.x));
}
