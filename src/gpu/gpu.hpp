#pragma once

#include <memory>
#include <optional>

#include "model/device.hpp"
#include "replay/replayer.hpp"

namespace warpfit {

class Worker;

// The first visible GPU. All work on it happens in a worker process, which is replaced when a
// kernel crashes or hangs.
class Gpu {
 public:
  // Empty where there is no driver or no GPU.
  static std::optional<Gpu> find();

  const Device& device() const { return device_; }
  std::unique_ptr<Replayer> open(const Replay& replay) const;

 private:
  Gpu(std::shared_ptr<Worker> worker, Device device)
      : worker_(std::move(worker)), device_(std::move(device)) {}

  std::shared_ptr<Worker> worker_;
  Device device_;
};

}  // namespace warpfit
