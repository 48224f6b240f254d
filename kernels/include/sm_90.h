// Hopper's matrix, copy and cluster instructions.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_runtime.h>

namespace hopper {

constexpr int LANES = 32;

__device__ __forceinline__ unsigned lds_address(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

// Both matrix instructions give 16x8 pieces of their result. A lane holds this row and the one 8
// below it, in this column and the next: {here, right, below, below right}.
using Piece = float4;
__device__ __forceinline__ int piece_row() { return threadIdx.x % LANES / 4; }
__device__ __forceinline__ int piece_column() { return threadIdx.x % 4 * 2; }

// One wave adds a 16x32 by 32x8 product. A lane gives 8 neighbours in k of its two rows and of its
// column. That deals k out in another order than the instruction's, but in the same one for both.
__device__ __forceinline__ void mma_16x8x32(uint4 row, uint4 row_below, uint4 column, Piece& sums) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
      " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%12,%13}, {%0,%1,%2,%3};\n"
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
      " {%0,%1,%2,%3}, {%8,%9,%10,%11}, {%14,%15}, {%0,%1,%2,%3};"
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
      : "r"(row.x), "r"(row_below.x), "r"(row.y), "r"(row_below.y), "r"(row.z), "r"(row_below.z),
        "r"(row.w), "r"(row_below.w), "r"(column.x), "r"(column.y), "r"(column.z), "r"(column.w));
}

// Zeros, and no access, unless `wanted`. It is volatile so that a batch of loads stays a batch.
__device__ __forceinline__ uint4 load_16_bytes(const void* source, bool wanted) {
  uint4 value = {};
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %5, 0;\n"
      "@p ld.global.nc.L1::no_allocate.L2::128B.v4.u32 {%0,%1,%2,%3}, [%4]; }"
      : "+r"(value.x), "+r"(value.y), "+r"(value.z), "+r"(value.w)
      : "l"(source), "r"((int)wanted));
  return value;
}

// Memory to LDS, past the registers. Zeros, and no access, unless `wanted`.
__device__ __forceinline__ void copy_16_bytes(unsigned lds, const void* source, bool wanted) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(lds), "l"(source),
               "r"(wanted ? 16 : 0)
               : "memory");
}

__device__ __forceinline__ void close_copy_group() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until at most PENDING groups are in flight, and shows the rest to wgmma.
template <int PENDING>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0; fence.proxy.async.shared::cta;" ::"n"(PENDING) : "memory");
}

// wgmma reads rows of 128 bytes from LDS, in blocks of 8 rows that start at a multiple of 1,024.
constexpr int ROW_BYTES = 128;
constexpr int BLOCK_BYTES = 8 * ROW_BYTES;

// Where the 16-byte part `part` of a row is kept.
__device__ __forceinline__ int swizzled_offset(int row, int part) {
  return row * ROW_BYTES + (part ^ row % 8) * 16;
}

__device__ __forceinline__ unsigned long long describe_rows(unsigned lds) {
  constexpr unsigned long long SWIZZLE_128_BYTES = 1ull << 62;
  constexpr unsigned long long STRIDES = (unsigned long long)(BLOCK_BYTES / 16) << 32 | 1 << 16;
  return SWIZZLE_128_BYTES | STRIDES | (lds & 0x3FFFF) / 16;
}

#define PIECE_OPERANDS(p) "+f"(p.x), "+f"(p.y), "+f"(p.z), "+f"(p.w)

// Four waves start adding a 64x16 by 16xCOLUMNS product. Each holds 16 rows of the result.
template <int COLUMNS>
__device__ __forceinline__ void wgmma_64xNx16(unsigned rows, unsigned columns, Piece* sums) {
  static_assert(COLUMNS == 16 || COLUMNS == 64);
  if constexpr (COLUMNS == 16) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n16k16.f32.bf16.bf16"
        " {%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, 1, 1, 1, 0, 0;"
        : PIECE_OPERANDS(sums[0]), PIECE_OPERANDS(sums[1])
        : "l"(describe_rows(rows)), "l"(describe_rows(columns)));
  } else {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16"
        " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,"
        "%24,%25,%26,%27,%28,%29,%30,%31}, %32, %33, 1, 1, 1, 0, 0;"
        : PIECE_OPERANDS(sums[0]), PIECE_OPERANDS(sums[1]), PIECE_OPERANDS(sums[2]),
          PIECE_OPERANDS(sums[3]), PIECE_OPERANDS(sums[4]), PIECE_OPERANDS(sums[5]),
          PIECE_OPERANDS(sums[6]), PIECE_OPERANDS(sums[7])
        : "l"(describe_rows(rows)), "l"(describe_rows(columns)));
  }
}

// The compiler takes a wgmma for done once issued. This keeps a piece's uses after the wait.
__device__ __forceinline__ void pin(Piece& piece) { asm volatile("" : PIECE_OPERANDS(piece)); }

#undef PIECE_OPERANDS

__device__ __forceinline__ void open_wgmma_group() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void close_wgmma_group() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING>
__device__ __forceinline__ void wait_for_wgmma() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// The halves of a cluster's barrier. The first kind of arrival publishes no writes.
__device__ __forceinline__ void arrive_at_start() {
  asm volatile("barrier.cluster.arrive.relaxed.aligned;");
}

__device__ __forceinline__ void arrive_with_writes() {
  asm volatile("barrier.cluster.arrive.release.aligned;" ::: "memory");
}

__device__ __forceinline__ void wait_for_cluster() {
  asm volatile("barrier.cluster.wait.acquire.aligned;" ::: "memory");
}

// Writes to the same place in the LDS of another workgroup of the cluster.
__device__ __forceinline__ void store_in_workgroup(int rank, Piece* place, Piece value) {
  asm volatile(
      "{ .reg .u32 there; mapa.shared::cluster.u32 there, %0, %1;\n"
      "st.shared::cluster.v4.f32 [there], {%2,%3,%4,%5}; }" ::"r"(lds_address(place)),
      "r"(rank), "f"(value.x), "f"(value.y), "f"(value.z), "f"(value.w)
      : "memory");
}

}  // namespace hopper
