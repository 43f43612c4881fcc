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
  void hold() const;

  // `launch` queues one kernel.
  void queue(const std::function<void()>& launch);
  // Microseconds for each kernel queued since the last call. Throws LaunchFailure for one that takes too
  // long.
  std::vector<double> collect(double seconds_a_kernel);
  void discard() { queued_ = 0; }

 private:
  driver::Module kernels_;
  std::size_t flush_bytes_;
  driver::Memory flush_memory_;
  std::vector<std::array<driver::Event, 2>> events_;
  std::size_t queued_ = 0;
};

}  // namespace warpfit
