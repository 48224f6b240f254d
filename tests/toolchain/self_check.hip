// Uses all that our HIP headers offer, and checks the results itself, on any device.
//
// Launch `self_check(int* report)` with a grid of (3, 2, 1), a block of (32, 4, 1), 512 bytes of
// dynamic LDS, and `report` pointing to 4 zeroed ints. It must end as {768, 0, 0, 6}: the threads
// that finished, the checks that failed, the line of the last of those, and the workgroups.
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_fp8.h>
#include <hip/hip_runtime.h>
#include <stddef.h>
#include <stdint.h>

#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

constexpr int THREADS = 128;

#define CHECK(...) check(report, (__VA_ARGS__), __LINE__)

static_assert(sizeof(int64_t) == 8 && sizeof(std::uint16_t) == 2 && sizeof(size_t) == 8);
static_assert(alignof(float4) == 16 && sizeof(float3) == 12 && alignof(uchar4) == 4);
static_assert(sizeof(__half) == 2 && alignof(__half2) == 4 && sizeof(__hip_bfloat162) == 4);
static_assert(std::is_same_v<std::conditional_t<true, int, float>, std::decay_t<const int&>>);
static_assert(std::is_integral<unsigned>::value && !std::is_integral_v<float>);
static_assert(std::is_pointer_v<int* const> && std::make_index_sequence<3>::size() == 3);
static_assert(std::numeric_limits<int>::max() == INT_MAX && std::max(2, 3) == 3);
static_assert(std::numeric_limits<int8_t>::min() == INT8_MIN);
static_assert(std::numeric_limits<float>::lowest() == -FLT_MAX);

__constant__ int primes[] = {2, 3, 5, 7};

__device__ __noinline__ void fail(int* report, int line) {
  atomicAdd(&report[1], 1);
  atomicMax(&report[2], line);
}

__device__ __forceinline__ void check(int* report, bool holds, int line) {
  if (!holds) fail(report, line);
}

__device__ bool near(double value, double expected, double tolerance = 2e-6) {
  return fabs(value - expected) <= tolerance * fabs(expected);
}

template <class Value>
__device__ Value mirror(Value value, int thread) {
  extern __shared__ unsigned char dynamic_lds[];
  Value* slots = reinterpret_cast<Value*>(dynamic_lds);
  __syncthreads();
  slots[thread] = value;
  __syncthreads();
  return slots[THREADS - 1 - thread];
}

__device__ void check_workgroup(int* report, int thread) {
  CHECK(blockDim.x == 32 && blockDim.y == 4 && blockDim.z == 1 && threadIdx.z == 0);
  CHECK(gridDim.x == 3 && gridDim.y == 2 && gridDim.z == 1 && blockIdx.x < 3 && blockIdx.y < 2);

  __shared__ int ring[THREADS];
  const int block = blockIdx.y * gridDim.x + blockIdx.x;
  ring[thread] = block * THREADS + thread;
  __threadfence_block();
  __syncthreads();
  CHECK(ring[(thread + 65) % THREADS] == block * THREADS + (thread + 65) % THREADS);
  CHECK(mirror(thread, thread) == THREADS - 1 - thread);
  CHECK(mirror<float>(thread, thread) == THREADS - 1 - thread);
  CHECK(__syncthreads_count(thread % 4 == 0) == THREADS / 4);
  CHECK(__syncthreads_or(thread == 70));
  CHECK(!__syncthreads_and(thread != 70));
}

__device__ void check_wave(int* report, int thread) {
  const int lane = thread % warpSize;
  CHECK(__lane_id() == lane);
  CHECK(__shfl(thread, 5) == thread - lane + 5);
  CHECK(__shfl(thread, 9, 8) == thread / 8 * 8 + 1);
  CHECK(__shfl_up(thread, 3) == (lane >= 3 ? thread - 3 : thread));
  CHECK(__shfl_down(thread * 1e100, 2, 16) == (lane % 16 < 14 ? thread + 2 : thread) * 1e100);
  CHECK(__half2float(__shfl_xor(__float2half(thread), 1)) == (thread ^ 1));
  float sum = lane;
  for (int step = warpSize / 2; step; step /= 2) sum += __shfl_xor(sum, step);
  CHECK(sum == warpSize * (warpSize - 1) / 2);
  CHECK(__ballot(lane % 4 == 1) == 0x2222222222222222ull >> (64 - warpSize));
  CHECK(__any(lane == 7));
  CHECK(!__all(lane != 7));
}

__device__ void check_atomics(int* report, int thread) {
  __shared__ struct {
    int sum, least, most, swapped, winners;
    unsigned ored, anded, xored, wrapped;
    unsigned long long wide;
    float real;
    double precise;
  } shared;
  __shared__ __hip_bfloat162 pair;
  if (thread == 0) {
    shared = {0, 99, -1, -1, 0, 0, ~0u, 0, 0, 0, 0, 0};
    pair = __floats2bfloat162_rn(0, 0);
  }
  __syncthreads();
  atomicAdd(&shared.sum, thread + 1);
  atomicSub(&shared.sum, 1);
  atomicMin(&shared.least, thread - 5);
  atomicMax(&shared.most, thread);
  atomicOr(&shared.ored, 1u << thread % 8);
  atomicAnd(&shared.anded, ~(1u << thread % 8));
  atomicXor(&shared.xored, thread + 1u);
  atomicInc(&shared.wrapped, 9);
  atomicAdd(&shared.wide, 1ull << 32);
  atomicAdd(&shared.real, 0.5f);
  atomicAdd(&shared.precise, 0.25);
  atomicAdd(&pair, __floats2bfloat162_rn(1, 2));
  if (atomicCAS(&shared.swapped, -1, thread) == -1) atomicAdd(&shared.winners, 1);
  __syncthreads();
  CHECK(shared.sum == 8128 && shared.least == -5 && shared.most == 127 && shared.winners == 1);
  CHECK(shared.ored == 0xFF && shared.anded == ~0xFFu && shared.xored == 128);
  CHECK(shared.wrapped == 8 && shared.wide == 128ull << 32 && shared.precise == 32);
  CHECK(__low2float(pair) == 128 && __high2float(pair) == 256);
  if (thread == 0) CHECK(atomicExch(&shared.real, 1.0f) == 64 && shared.real == 1);
}

// `one` is 1, which the compiler cannot know.
__device__ void check_small_floats(int* report, float one) {
  const __half h = __float2half(1.5f * one);
  CHECK(__half_as_ushort(h) == 0x3E00 && __half_as_ushort(__float2half(2049 * one)) == 0x6800);
  CHECK(float(h * h + h) == 3.75f && float(__hfma(h, h, -h)) == 0.75f && __hgt(h + h, h));
  const float2 halves = __half22float2(__hmul2(__floats2half2_rn(one, 2), __half2half2(h)));
  CHECK(halves.x == 1.5f && halves.y == 3);

  const __hip_bfloat16 b = __float2bfloat16(1.5f * one);
  CHECK(__bfloat16_as_ushort(b) == 0x3FC0 && __bfloat162float(__float2bfloat16(257 * one)) == 256);
  CHECK(float(b * b - b) == 0.75f && float(__hmax(b, -b)) == 1.5f && -b < b);
  CHECK(hip_bfloat16(259 * one).data == 0x4382 &&
        float(hip_bfloat16(one) + hip_bfloat16(one)) == 2);

  CHECK(__hip_fp8_e4m3(1e9f * one).__x == 0x7E && float(__hip_fp8_e4m3(-0.3f * one)) == -0.3125f);
  CHECK(float(__hip_fp8_e5m2(1e9f * one)) == 57344 && __hip_fp8_e4m3_fnuz(one).__x == 0x40);
}

__device__ void check_math(int* report, float one) {
  const float x = 0.75f * one;
  CHECK(near(expf(x), 2.117000016612675) && near(exp2f(x), 1.681792830507429));
  CHECK(near(logf(x), -0.2876820724517809) && near(log2f(x), -0.4150374992788438));
  CHECK(near(sinf(x), 0.6816387600233341) && near(cosf(x), 0.7316888688738209));
  CHECK(near(tanhf(x), 0.6351489523872873) && near(erff(x), 0.7111556336535151));
  CHECK(near(std::sqrt(x), 0.8660254037844386) && near(rsqrtf(x), 1.1547005383792517));
  CHECK(near(powf(x, 2.5f), 0.4871392896287467) && near(log1pf(x), 0.5596157879354227));
  CHECK(near(__expf(x), 2.117000016612675, 1e-5) && near(__sinf(x), 0.68163876, 1e-4));
  CHECK(near(exp(double(x)), 2.117000016612675, 1e-14) && near(log(M_E * one), 1, 1e-14));
  CHECK(floorf(-x) == -1 && ceilf(x) == 1 && rintf(2.5f * one) == 2 && roundf(2.5f * one) == 3);
  CHECK(fmaf(x, 4, 1) == 4 && fmaxf(x, NAN) == x && fminf(x, -INFINITY) == -INFINITY);
  CHECK(isnan(sqrtf(-one)) && isinf(one / (one - 1)) && fmodf(7 * one, 4) == 3);

  const int unit = one;
  CHECK(min(unit, 2) == 1 && max(unit * 3u, 2u) == 3 && max(x, 0.0f) == x && abs(-unit) == 1);
  CHECK(__popc(unit * 7) == 3 && __clz(unit) == 31 && __ffs(unit * 8) == 4);
  CHECK(__brev(unit) == 1u << 31 && __umulhi(unit * 6u, 1u << 31) == 3);
  CHECK(__byte_perm(0x33221100 * unit, 0x77665544, 0x7250) == 0x77225500);
  CHECK(__float_as_uint(one) == 0x3F800000 && __int_as_float(unit << 30) == 2);
  CHECK(primes[unit + 1] == 5);

  const float4 quad = make_float4(one, 2, 3, 4);
  uint4 bits;
  std::memcpy(&bits, &quad, sizeof bits);
  CHECK(bits.x == 0x3F800000 && bits.w == 0x40800000);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) self_check(int* report) {
  assert(report != nullptr);
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  check_workgroup(report, thread);
  check_wave(report, thread);
  check_atomics(report, thread);
  check_small_floats(report, blockDim.z);
  check_math(report, blockDim.z);
  __threadfence();
  atomicAdd(&report[0], 1);
  if (thread == 0) atomicAdd(&report[3], 1);
}
