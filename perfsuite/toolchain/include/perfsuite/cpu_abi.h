// What a kernel built for the CPU and the CPU runtime know of each other.
#pragma once

namespace perfsuite {

using LaneMask = unsigned long long;

constexpr unsigned kMaxWaveSize = 64;
constexpr unsigned kMaxParameters = 128;

struct Index {
  unsigned x, y, z;
};

// The lanes of one wave that have met at an operation, with what each of them brought.
struct Meeting {
  LaneMask active;
  void* operands[kMaxWaveSize];
};

// Runs once for a whole wave, while its lanes are parked.
using WaveOperation = void (*)(const Meeting&);

// What counts a wave's asynchronous copies: vmcnt, tensorcnt and asynccnt.
enum Counter { kVectorMemory, kTensor, kAsync, kCounters };

// Carries out a copy, given its details.
using Landing = void (*)(const void* details);

struct Position {
  Index thread, block, block_size, grid_size, cluster_size;
  unsigned lane;
};

struct Parameter {
  unsigned offset, size, is_pointer;
};

// cpu_object.py reads this structure too.
struct Kernel {
  unsigned parameter_count;
  Parameter parameters[kMaxParameters];
  unsigned wave_size;
  unsigned lds_limit_bytes;
  const unsigned* static_lds_bytes;
  void (*invoke)(const char* arguments);
  char* (*dynamic_lds)();
};

}  // namespace perfsuite

#pragma GCC visibility push(default)
extern "C" {

// Where the running lane is in the launch.
extern __thread const perfsuite::Position* perfsuite_position
    __attribute__((tls_model("initial-exec")));

// Parks the lane until the lanes of its wave that will reach `site` have, then runs `operation`.
// With `whole_wave`, it is a fault for any lane that has not returned to be missing.
void perfsuite_meet(unsigned site, perfsuite::WaveOperation operation, void* operand,
                    bool whole_wave);

// For use inside a WaveOperation: the two halves of the workgroup's barrier, and a pause that lets
// the other waves run if it is asked for often. Both take effect when the operation returns.
void perfsuite_barrier_signal();
void perfsuite_barrier_wait();
void perfsuite_pause_wave();

// Also for a WaveOperation: the halves of the cluster's barrier, which one wave of each workgroup
// signals, and whether this is the first of its workgroup's waves that have not ended.
void perfsuite_cluster_signal();
void perfsuite_cluster_wait();
bool perfsuite_is_first_wave();

// Each workgroup in `mask` must note a load of the same `identity`, or the launch faults.
void perfsuite_note_multicast(unsigned mask, __UINT64_TYPE__ identity);

// Also for a WaveOperation. The schedule decides when a copy lands, between its start and the wait
// that needs it. A load to registers has landed at once, but takes its place in the count.
void perfsuite_start_copy(perfsuite::Counter, perfsuite::Landing land, const void* details,
                          unsigned bytes);
void perfsuite_count_load(perfsuite::Counter);
void perfsuite_wait_for_copies(perfsuite::Counter, unsigned most_pending);

// For a lane to call, not a WaveOperation. The first faults if the range is not all LDS, and the
// second ends the launch with an error.
char* perfsuite_find_lds(unsigned address, __UINT64_TYPE__ bytes);
[[noreturn]] void perfsuite_fault(const char* reason);
}
#pragma GCC visibility pop
