// The threads that share a launch: the stream's own, and a helper for each further core.
#pragma once

#include "workgroup.h"

namespace perfsuite {

class Crew {
 public:
  void run(Launch& launch, int cores) {
    if (!own_) own_ = create_workgroup();
    if (launch.workgroups() == 1 || cores <= 1) return run_workgroups(*own_, launch);
    if (!helpers_) hire(cores - 1);
    {
      Locked locked(monitor_);
      open_ = &launch;
      ++launches_;
      monitor_.notify_all();
    }
    run_workgroups(*own_, launch);
    // A helper that has not woken yet is not waited for.
    Locked locked(monitor_);
    open_ = nullptr;
    monitor_.wait_until([&] { return busy_ == 0; });
  }

  void dismiss() {
    {
      Locked locked(monitor_);
      dismissed_ = true;
      monitor_.notify_all();
    }
    for (int index = 0; index < helper_count_; ++index) pthread_join(helpers_[index], nullptr);
    free(helpers_);
    if (own_) destroy_workgroup(own_);
  }

 private:
  void hire(int count) {
    helpers_ = create<unsigned long>(count);
    for (; helper_count_ < count; ++helper_count_) {
      helpers_[helper_count_] =
          start_thread([](void* crew) { return static_cast<Crew*>(crew)->help(); }, this);
    }
  }

  void* help() {
    Workgroup* workgroup = create_workgroup();
    Locked locked(monitor_);
    for (uint64_t joined = 0;;) {
      monitor_.wait_until([&] { return dismissed_ || (open_ && launches_ != joined); });
      if (dismissed_) break;
      Launch& launch = *open_;
      joined = launches_;
      ++busy_;
      monitor_.unlock();
      run_workgroups(*workgroup, launch);
      monitor_.lock();
      if (--busy_ == 0) monitor_.notify_all();
    }
    destroy_workgroup(workgroup);
    return nullptr;
  }

  Monitor monitor_;
  Workgroup* own_;
  unsigned long* helpers_;
  int helper_count_, busy_;
  Launch* open_;
  uint64_t launches_;
  bool dismissed_;
};

}  // namespace perfsuite
