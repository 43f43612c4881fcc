#pragma once

#include <memory>
#include <optional>

#include "model/device.hpp"
#include "replay/replayer.hpp"

namespace warpfit {

class Worker;

// One GPU. All work on it happens in a worker process, which is replaced when a
// kernel crashes or hangs.
class Gpu {
 public:
  // The first visible one, or that with this UUID. Empty where there is no driver or no such GPU.
  static std::optional<Gpu> find(const std::string& uuid = "");

  const std::string& uuid() const { return uuid_; }

  const Device& device() const { return device_; }
  std::unique_ptr<Replayer> open(const Replay& replay) const;

 private:
  Gpu(std::shared_ptr<Worker> worker, Device device, std::string uuid)
      : worker_(std::move(worker)), device_(std::move(device)), uuid_(std::move(uuid)) {}

  std::shared_ptr<Worker> worker_;
  Device device_;
  std::string uuid_;
};

}  // namespace warpfit
