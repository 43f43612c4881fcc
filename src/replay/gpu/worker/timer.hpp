#pragma once

#include <functional>
#include <vector>

#include "driver/handles.hpp"

namespace warpfit {

// Times kernels with events. Work is queued well ahead of the GPU, so no launch gap is timed.
class Timer {
 public:
  explicit Timer(driver::Module kernels);

  void flush_cache() const;
  // Keeps the GPU busy while the host queues what follows.
  void hold(int launches = 1) const;

  // `launch` queues one kernel.
  void queue(const std::function<void()>& launch, int repeats = 1);
  // Microseconds for one kernel of each queue() since the last call, less what events and gaps cost. Throws
  // LaunchFailure for one that takes too long.
  std::vector<double> collect(double seconds_a_kernel);
  void discard() { queued_ = 0; }

 private:
  double time_empty_kernels(int repeats);

  driver::Module kernels_;
  std::size_t flush_bytes_;
  driver::Memory flush_memory_;
  std::vector<std::array<driver::Event, 2>> events_;
  std::vector<int> repeats_;
  double event_microseconds_ = 0;
  double gap_microseconds_ = 0;
  std::size_t queued_ = 0;
};

}  // namespace warpfit
