#pragma once

#include <map>

#include "exec/memory.hpp"
#include "vgpu/command.hpp"

namespace warpfit::vgpu {

// Buffers on the device whose bytes the program holds, as PyTorch does those of its tensors. Its C++ code
// knows them only by the address of those bytes.
class Borrowed {
 public:
  void add(const exec::Allocation& allocation);
  void forget(const exec::Allocation& allocation);

  // Any other address stays as it is.
  std::uint64_t on_device(std::uint64_t address) const;
  void translate(Operation& operation) const;

 private:
  std::map<std::uint64_t, const exec::Allocation*> by_data_;
};

}  // namespace warpfit::vgpu
