// Batch prefill attention over a paged KV cache, for a head dimension of 128.
//
// A workgroup takes 128 queries of one head, 16 to a wave, and walks the keys 32 at a time with an
// online softmax. Both products are computed transposed, so a lane stays with one query throughout:
// it shares that query's scores, and then its output, with one lane of the wave's other half.
#include <amd_barriers.h>
#include <hip/hip_runtime.h>

#include "paged_kv.h"

constexpr int TILE_QUERIES = WAVES * wmma::BLOCK;
constexpr int KEY_BLOCKS = TILE_KEYS / wmma::BLOCK, HEAD_BLOCKS = HEAD_SIZE / wmma::BLOCK;
constexpr float LOG2_E = 1.44269504f;

using Element = ELEMENT;
enum class Mask { NONE, TOP_LEFT, BOTTOM_RIGHT };
constexpr Mask CAUSAL = Mask(MASK_KIND);

using Scores = wmma::Accumulator[KEY_BLOCKS];
using Output = wmma::Accumulator[HEAD_BLOCKS];

// The query sees the keys before this one. That may be none.
static __device__ __forceinline__ int end_of_keys(int query, int queries, int keys) {
  if (CAUSAL == Mask::NONE) return keys;
  return min(query + 1 + (CAUSAL == Mask::BOTTOM_RIGHT ? keys - queries : 0), keys);
}

static __device__ __forceinline__ void hide_keys_from(int end_key, Scores& scores) {
#pragma unroll
  for (int block = 0; block < KEY_BLOCKS; ++block) {
#pragma unroll
    for (int i = 0; i < wmma::RESULTS; ++i) {
      if (block * wmma::BLOCK + wmma::row_of(i) >= end_key) scores[block][i] = -__builtin_inff();
    }
  }
}

class OnlineSoftmax {
 public:
  __device__ __forceinline__ explicit OnlineSoftmax(float scale) : scale_(scale * LOG2_E) {}

  // Turns scores into weights relative to the running maximum, and keeps `output` relative to it.
  __device__ __forceinline__ void absorb(Scores& scores, Output& output) {
    float largest = scores[0][0];
#pragma unroll
    for (const wmma::Accumulator& block : scores) {
#pragma unroll
      for (int i = 0; i < wmma::RESULTS; ++i) largest = fmaxf(largest, block[i]);
    }
    largest = fmaxf(maximum_, fmaxf(largest, wmma::from_other_half(largest)) * scale_);
    if (__any(largest > maximum_)) {
      const float shrink = __builtin_amdgcn_exp2f(maximum_ - largest);
      maximum_ = largest;
      sum_ *= shrink;
#pragma unroll
      for (wmma::Accumulator& block : output) block *= shrink;
    }
#pragma unroll
    for (wmma::Accumulator& block : scores) {
#pragma unroll
      for (int i = 0; i < wmma::RESULTS; ++i) {
        block[i] = __builtin_amdgcn_exp2f(fmaf(block[i], scale_, -maximum_));
        sum_ += block[i];
      }
    }
  }

  // A query that saw no key gets an output of zeros.
  __device__ __forceinline__ float normaliser() const {
    const float total = sum_ + wmma::from_other_half(sum_);
    return total == 0 ? 0 : 1 / total;
  }

 private:
  const float scale_;
  float maximum_ = -__FLT_MAX__;  // finite, so that a hidden score minus it is not NaN
  float sum_ = 0;                 // over this lane's half of the keys
};

extern "C" __global__ void __launch_bounds__(THREADS)
    prefill(const short* __restrict__ q, const short* __restrict__ k, const short* __restrict__ v,
            short* __restrict__ o, const int* __restrict__ qo_indptr,
            const int* __restrict__ kv_indptr, const int* __restrict__ kv_page_indices,
            const int* __restrict__ kv_last_page_lens, int heads, int kv_heads, int page_size,
            float scale) {
  __shared__ KeyTile::Lds key_lds;
  __shared__ ValueTile::Lds value_lds;

  const int sequence = blockIdx.z, head = blockIdx.y;
  const int queries = qo_indptr[sequence + 1] - qo_indptr[sequence];
  const int full_pages = kv_indptr[sequence + 1] - kv_indptr[sequence] - 1;
  const int keys = full_pages * page_size + kv_last_page_lens[sequence];
  const PageTable table = {kv_page_indices + kv_indptr[sequence], keys, __builtin_ctz(page_size),
                           kv_heads, head / (heads / kv_heads)};

  // Under a causal mask the last queries have the most keys, so they start first.
  const int first_query = (gridDim.x - 1 - blockIdx.x) * TILE_QUERIES;
  if (first_query >= queries) return;
  const int wave_query = first_query + wmma::wave() * wmma::BLOCK;
  const int query = wave_query + wmma::lane_in_half();
  const size_t query_row = size_t(qo_indptr[sequence] + min(query, queries - 1)) * heads + head;
  const int end_key = end_of_keys(min(first_query + TILE_QUERIES, queries) - 1, queries, keys);

  wmma::Fragment query_blocks[HEAD_BLOCKS];
#pragma unroll
  for (int block = 0; block < HEAD_BLOCKS; ++block) {
    query_blocks[block] = reinterpret_cast<const wmma::Fragment*>(q + query_row * HEAD_SIZE)[block];
  }

  OnlineSoftmax softmax(scale);
  Output output = {};
  KeyTile key_tile;
  ValueTile value_tile;
  unsigned row = 0;
  if (end_key > 0) {
    row = table.row_for_tile(0);
    key_tile.load(k, row);
  }

  // V loads under the first product, and the next K under the softmax and the second product.
  for (int first_key = 0; first_key < end_key; first_key += TILE_KEYS) {
    key_tile.write(key_lds);
    value_tile.load(v, row);
    row = table.row_for_tile(first_key + TILE_KEYS);
    lds_barrier();  // K is written, and the last V is read

    Scores scores = {};
#pragma unroll
    for (int j = 0; j < HEAD_BLOCKS; ++j) {
#pragma unroll
      for (int i = 0; i < KEY_BLOCKS; ++i) {
        const auto key_block = KeyTile::read(key_lds, i * wmma::BLOCK, j * wmma::BLOCK);
        scores[i] = wmma::multiply<Element>(key_block, query_blocks[j], scores[i]);
      }
      wmma::pin_schedule();  // or V is transposed, and so waited for, ahead of this product
    }
    value_tile.write(value_lds);
    key_tile.load(k, row);

    if (first_key + TILE_KEYS > end_of_keys(wave_query, queries, keys)) {
      hide_keys_from(end_of_keys(query, queries, keys) - first_key, scores);
    }
    softmax.absorb(scores, output);
    lds_barrier();  // V is written, and K is read

#pragma unroll
    for (int i = 0; i < KEY_BLOCKS; ++i) {
      const wmma::Fragment weights = wmma::to_operand<Element>(scores[i]);
#pragma unroll
      for (int j = 0; j < HEAD_BLOCKS; ++j) {
        const auto value_block = ValueTile::read(value_lds, j * wmma::BLOCK, i * wmma::BLOCK);
        output[j] = wmma::multiply<Element>(value_block, weights, output[j]);
      }
    }
  }

  // Both lanes of a query get 16 neighbouring dimensions, and each stores 8 of them.
  const float normaliser = softmax.normaliser();
  auto* halves = reinterpret_cast<wmma::Bits<wmma::BLOCK / 2>*>(o + query_row * HEAD_SIZE);
#pragma unroll
  for (int block = 0; block < HEAD_BLOCKS; ++block) {
    const wmma::Fragment dimensions = wmma::to_operand<Element>(output[block] * normaliser);
    if (query < queries) {
      halves[2 * block + wmma::half()] = wmma::half() ? dimensions.hi : dimensions.lo;
    }
  }
}
