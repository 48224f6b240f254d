// What becomes of the pieces of an output tile. Both kernels multiply b by a, so that the short
// side of the instruction goes along M: a piece is 16 columns by 8 rows of c.
#pragma once

#include <sm_90.h>

using bf16 = __hip_bfloat16;
using hopper::LANES;
using hopper::Piece;

constexpr int PIECE_N = 16, PIECE_M = 8;

template <class Element>
__device__ __forceinline__ void store_piece(Piece piece, Element* c, int first_m, int first_n,
                                            int M, int N) {
  const int m = first_m + hopper::piece_column(), n = first_n + hopper::piece_row();
  Element* here = c + (size_t)m * N + n;
  if (m < M) here[0] = piece.x, here[8] = piece.z;
  if (m + 1 < M) here[N] = piece.y, here[N + 8] = piece.w;
}

// Adds up partial pieces, in a fixed order, across the workgroups of a cluster along x. The pieces
// are dealt out among them, and each gets its partials written straight into its LDS.
template <int PIECES, int PARTIALS_PER_WORKGROUP, int WORKGROUPS>
class ClusterSum {
 public:
  // At the kernel's start, since no workgroup may be written to before it runs.
  __device__ static void announce() {
    if constexpr (WORKGROUPS > 1) hopper::arrive_at_start();
  }

  __device__ static void await_the_others() {
    if constexpr (WORKGROUPS > 1) hopper::wait_for_cluster();
  }

  __device__ void send(int piece, int partial, Piece value) {
    const int source = blockIdx.x * PARTIALS_PER_WORKGROUP + partial;
    Piece* place = &inbox_[piece / WORKGROUPS][source][threadIdx.x % LANES];
    if constexpr (WORKGROUPS > 1) {
      hopper::store_in_workgroup(piece % WORKGROUPS, place, value);
    } else {
      *place = value;
    }
  }

  // Calls finish(piece, total) for each of this workgroup's pieces, in one of its waves.
  template <class Finish>
  __device__ void collect(int waves, Finish finish) const {
    if constexpr (WORKGROUPS > 1) {
      hopper::arrive_with_writes();
      hopper::wait_for_cluster();
    } else {
      __syncthreads();
    }
    for (int slot = threadIdx.x / LANES; slot * WORKGROUPS + blockIdx.x < PIECES; slot += waves) {
      Piece total = {};
#pragma unroll
      for (int source = 0; source < SOURCES; ++source) {
        const Piece part = inbox_[slot][source][threadIdx.x % LANES];
        total.x += part.x, total.y += part.y, total.z += part.z, total.w += part.w;
      }
      finish(slot * WORKGROUPS + blockIdx.x, total);
    }
  }

 private:
  static constexpr int SOURCES = PARTIALS_PER_WORKGROUP * WORKGROUPS;
  Piece inbox_[(PIECES + WORKGROUPS - 1) / WORKGROUPS][SOURCES][LANES];
};
