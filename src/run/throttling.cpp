#include "run/throttling.hpp"

#include <dlfcn.h>

namespace warpfit {
namespace {

// NVML comes with the driver, and its header with no part of the toolkit that warpfit needs.
template <class... Arguments>
bool call_nvml(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  void* const entry = library != nullptr ? dlsym(library, name) : nullptr;
  return entry != nullptr && reinterpret_cast<int (*)(Arguments...)>(entry)(arguments...) == 0;
}

}  // namespace

ThrottleWatch::ThrottleWatch(const std::string& gpu_uuid) {
  void* device = nullptr;
  if (!call_nvml("nvmlInit_v2") || !call_nvml("nvmlDeviceGetHandleByUUID", gpu_uuid.c_str(), &device)) return;
  watcher_ = std::jthread([this, device](const std::stop_token& stop) {
    // The power cap, the hardware's slowdown, heat as software and as hardware see it, and the power brake.
    constexpr unsigned long long slowdowns = 0x4 | 0x8 | 0x20 | 0x40 | 0x80;
    for (unsigned long long reasons = 0;
         !stop.stop_requested() && call_nvml("nvmlDeviceGetCurrentClocksEventReasons", device, &reasons);) {
      if ((reasons & slowdowns) != 0) has_throttled_ = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(25));
    }
  });
}

}  // namespace warpfit
