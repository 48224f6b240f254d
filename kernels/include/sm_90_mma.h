// The interface of gfx942_mfma.h on Hopper's tensor cores, so that a real GPU runs the pipelines
// written for gfx942.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_runtime.h>

#include <type_traits>

using bf16 = __hip_bfloat16;

namespace mma {

constexpr int LANES = 32;
constexpr int BLOCK = 16;
constexpr int RUN = 2;

// The pipelines move bytes in vectors of two or four words.
template <class Word, int COUNT>
using Vector = std::conditional_t<COUNT == 4, uint4, uint2>;

// A lane holds neighbours in k of two rows, 8 apart.
template <int DEPTH>
struct Fragment {
  struct alignas(DEPTH / 2) Row {
    unsigned pairs[DEPTH / 8];
  } upper, lower;
};

template <int DEPTH>
constexpr int ROW_PADDING = DEPTH;

// The left and the right half of the block.
struct Accumulator {
  float halves[2][4];

  __device__ __forceinline__ void operator+=(const Accumulator& other) {
#pragma unroll
    for (int i = 0; i < 8; ++i) halves[i / 4][i % 4] += other.halves[i / 4][i % 4];
  }
};

__device__ __forceinline__ int lane() { return threadIdx.x % LANES; }
__device__ __forceinline__ int wave() { return threadIdx.x / LANES; }

template <int DEPTH, int PITCH>
__device__ __forceinline__ Fragment<DEPTH> read(const bf16 (*rows)[PITCH], int first_k) {
  using Row = typename Fragment<DEPTH>::Row;
  const int row = lane() / 4, k = first_k + lane() % 4 * (DEPTH / 4);
  return {*reinterpret_cast<const Row*>(&rows[row][k]),
          *reinterpret_cast<const Row*>(&rows[row + 8][k])};
}

template <int DEPTH>
__device__ __forceinline__ void multiply(Fragment<DEPTH> a, Fragment<DEPTH> b, Accumulator& sums) {
#pragma unroll
  for (int pair = 0; pair < DEPTH / 8; pair += 2) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto& columns = half ? b.lower : b.upper;
      float* c = sums.halves[half];
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
          " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
          : "r"(a.upper.pairs[pair]), "r"(a.lower.pairs[pair]), "r"(a.upper.pairs[pair + 1]),
            "r"(a.lower.pairs[pair + 1]), "r"(columns.pairs[pair]), "r"(columns.pairs[pair + 1]));
    }
  }
}

template <class Visit>
__device__ __forceinline__ void for_each_run(Accumulator sums, Visit visit) {
#pragma unroll
  for (int run = 0; run < 4; ++run) {
    const int half = run / 2, below = run % 2;
    const float values[RUN] = {sums.halves[half][2 * below], sums.halves[half][2 * below + 1]};
    visit(lane() / 4 + 8 * below, 8 * half + lane() % 4 * RUN, values);
  }
}

// ptxas takes no such hint.
__device__ __forceinline__ void pin_schedule() {}

}  // namespace mma

// As in amd_barriers.h, neither waits for loads in flight.
__device__ __forceinline__ void lds_barrier() { __syncthreads(); }
__device__ __forceinline__ void wave_barrier() { __syncwarp(); }
