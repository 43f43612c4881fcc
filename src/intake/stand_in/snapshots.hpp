#pragma once

#include "intake/stand_in/modules.hpp"
#include "launch/quota.hpp"
#include "support/files.hpp"

namespace warpfit::stand_in {

// Saves launches with their PTX and memory, as the capture library does on a GPU.
class Snapshots {
 public:
  Snapshots(fs::path directory, const cpu::Memory& memory, const Modules& modules)
      : directory_(std::move(directory)), memory_(memory), modules_(modules) {}

  // Before the launch runs. Most repeats are passed over.
  void consider(const Kernel& kernel, const Shape& shape, const std::vector<std::byte>& parameters,
                bool is_cooperative);

 private:
  std::vector<Buffer> reachable(const Kernel& kernel, const std::vector<Argument>& arguments) const;
  std::string store(std::string_view content, const char* extension) const;

  fs::path directory_;
  const cpu::Memory& memory_;
  const Modules& modules_;
  // Beside running a launch on the CPU, saving it costs little.
  Quota quota_{16};
  std::size_t parts_ = 0;
};

}  // namespace warpfit::stand_in
