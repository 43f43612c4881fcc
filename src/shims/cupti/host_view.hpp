#pragma once

#include <cupti.h>

#include <mutex>

#include "shims/cupti/allocations.hpp"
#include "shims/cupti/launch_call.hpp"
#include "trace/readbacks.hpp"

namespace warpfit::cupti {

// Records what the host gets to see: each copy back, and its managed and pinned memory whenever it has
// waited.
class HostView {
 public:
  HostView(const fs::path& directory, const fs::path& store, const Allocations& allocations)
      : allocations_(allocations), log_(directory, store) {}

  void after_launch(const LaunchCall& call);
  // For any other call that succeeded, while no graph is being built.
  void after_call(const CUpti_CallbackData& data);

 private:
  // The rows that a copy writes. They are none where it stays on the GPU.
  struct Target {
    const char* start = nullptr;
    std::size_t width = 0;
    std::size_t rows = 1;
    std::size_t pitch = 0;
    std::size_t layers = 1;
    std::size_t layer_pitch = 0;
  };

  bool is_on_gpu(CUdeviceptr address) const;
  template <class Copy>
  Target target_of_box(const Copy& copy) const;
  Target target_of(const CUpti_CallbackData& data);
  bool wait(CUcontext context);

  const Allocations& allocations_;
  std::mutex mutex_;
  ReadbackLog log_;
  std::string staging_;
  bool gpu_stays_busy_ = false;
};

}  // namespace warpfit::cupti
