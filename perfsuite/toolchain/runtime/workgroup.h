// Runs workgroups on one thread, with a fiber for each lane.
#pragma once

#include <perfsuite/cpu_abi.h>

#include "system.h"

namespace perfsuite {

constexpr unsigned kMaxThreads = 1024;
constexpr unsigned kMaxArgumentBytes = 4096;

// Which wave goes next. Each runs until it must wait, so as far ahead as its barriers allow.
enum class WaveOrder { kFirstToLast, kLastToFirst, kShuffled };

// A loop's sites: the first, and a number just past the last.
struct Loop {
  unsigned first, end;
};

struct Module {
  Module* next_registered;
  void* library;
  int file;
  size_t thread_local_bytes;  // LDS is all the thread-local storage that a module has
  const Loop* loops;          // inner before outer, and then one of zeros
};

struct Launch {
  const Module* module;
  const Kernel* kernel;
  Index grid_size, block_size;
  unsigned dynamic_lds_bytes;
  WaveOrder wave_order;
  uint64_t seed;
  uint64_t next_workgroup;  // the threads that share the launch draw from this
  bool faulted;
  alignas(16) char arguments[kMaxArgumentBytes];

  uint64_t workgroups() const { return uint64_t(grid_size.x) * grid_size.y * grid_size.z; }
};

// The fibers of one thread.
struct Workgroup;
Workgroup* create_workgroup();
void destroy_workgroup(Workgroup* workgroup);

// Returns when the launch has no workgroup left to start, or has faulted.
void run_workgroups(Workgroup& workgroup, Launch& launch);

}  // namespace perfsuite
