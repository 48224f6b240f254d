// A module's thread-local block holds its static LDS and, somewhere within, the dynamic LDS.
#pragma once

#include "launch.h"

namespace perfsuite {

class Lds {
 public:
  explicit Lds(const Launch& launch) {
    char* dynamic = launch.kernel->dynamic_lds();  // the first use allocates the block
    dlinfo(launch.module->library, kThreadLocalBlock, &start_);
    end_ = start_ + launch.module->thread_local_bytes;
    unused_start_ = dynamic + launch.dynamic_lds_bytes;
    unused_end_ = dynamic + launch.kernel->lds_limit_bytes;
  }

  size_t bytes() const { return low_bytes() + high_bytes(); }

  void poison() const {
    memset(start_, kPoison, low_bytes() + band_bytes());
    memset(unused_end_, kPoison, high_bytes());
  }

  // Whether the guard band past the launch's dynamic LDS was written to.
  bool is_overrun() const {
    const size_t bytes = band_bytes();
    const bool is_uniform = bytes < 2 || !memcmp(unused_start_, unused_start_ + 1, bytes - 1);
    return bytes && !(is_uniform && *unused_start_ == char(kPoison));
  }

  void save_to(char* store) const {
    memcpy(store, start_, low_bytes());
    memcpy(store + low_bytes(), unused_end_, high_bytes());
  }

  void restore_from(const char* store) const {
    memcpy(start_, store, low_bytes());
    memcpy(unused_end_, store + low_bytes(), high_bytes());
  }

  // An LDS address is the low half of a pointer, as on a GPU. Null if the range is not all LDS.
  char* find(unsigned address, size_t bytes) const {
    char* first = start_ + (address - unsigned(size_t(start_)));
    const bool inside = first + bytes <= (first < unused_end_ ? unused_start_ : end_);
    return inside ? first : nullptr;
  }

 private:
  static constexpr int kPoison = 0xFF;  // a NaN in f32, f16, bf16 and OCP FP8
  static constexpr size_t kBandBytes = 1024;

  size_t band_bytes() const {
    const size_t unused = unused_end_ - unused_start_;
    return unused < kBandBytes ? unused : kBandBytes;
  }
  size_t low_bytes() const { return unused_start_ - start_; }
  size_t high_bytes() const { return end_ - unused_end_; }

  char *start_, *end_, *unused_start_, *unused_end_;
};

}  // namespace perfsuite
