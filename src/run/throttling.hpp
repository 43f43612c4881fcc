#pragma once

#include <atomic>
#include <string>
#include <thread>

namespace warpfit {

// Watches whether a GPU lowers its clocks for heat or power. Where NVML is missing, it sees nothing.
class ThrottleWatch {
 public:
  explicit ThrottleWatch(const std::string& gpu_uuid);

  // Since the last call.
  bool has_throttled() { return has_throttled_.exchange(false); }

 private:
  std::atomic<bool> has_throttled_ = false;
  std::jthread watcher_;
};

}  // namespace warpfit
