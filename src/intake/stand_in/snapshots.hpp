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

  // Before the launch runs. Most repeats are passed over. False where its shape is one too many.
  bool consider(const Kernel& kernel, const Shape& shape, const std::vector<std::byte>& parameters,
                bool is_cooperative);

 private:
  using Blobs = std::map<std::string, std::string_view>;  // by name

  std::vector<Buffer> reachable(const Kernel& kernel, const std::vector<Argument>& arguments,
                                Blobs& blobs) const;
  void store(Blobs blobs);

  fs::path directory_;
  const cpu::Memory& memory_;
  const Modules& modules_;
  Quota quota_{Quota::shapes_on_cpu};
  Room room_;
};

}  // namespace warpfit::stand_in
