// Which output tile a workgroup takes, on a GPU whose chiplets (XCDs) each have their own L2.
#pragma once

#include <hip/hip_runtime.h>

struct TilePlace {
  int row, column;
};

// The hardware deals workgroups to the XCDs in turn. This gives each XCD runs of CHUNK tiles, and
// orders the tiles down windows of WINDOW rows, so that a run is a patch which shares its inputs.
// With both 1, it is off: the tiles are taken row by row.
template <int WINDOW, int CHUNK>
__device__ __forceinline__ TilePlace chiplet_swizzle(int workgroup, int rows, int columns) {
  static_assert(WINDOW >= 1 && CHUNK >= 1);
  constexpr int XCDS = 8, ROUND = XCDS * CHUNK;

  const int xcd = workgroup % XCDS, turn = workgroup / XCDS;
  const bool in_whole_round = workgroup < rows * columns / ROUND * ROUND;
  const int tile = in_whole_round ? turn / CHUNK * ROUND + xcd * CHUNK + turn % CHUNK : workgroup;

  const int first_row = tile / (WINDOW * columns) * WINDOW;
  const int height = rows - first_row < WINDOW ? rows - first_row : WINDOW;
  const int in_window = tile % (WINDOW * columns);
  return {first_row + in_window % height, in_window / height};
}
