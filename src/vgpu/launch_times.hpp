#pragma once

#include <optional>

#include "exec/job.hpp"
#include "vgpu/modules.hpp"

namespace warpfit::vgpu {

// What the time model makes of each launch, from a sample of its optimised code.
class LaunchTimes {
 public:
  // Before the launch runs. Empty where it cannot be counted.
  std::optional<double> count(const Kernel& kernel, const exec::Job& job);

  // Afterwards, for one that could not.
  static double from_instructions(const Kernel& kernel, const Shape& shape, std::uint64_t warp_instructions);

 private:
  struct Counted {
    Shape shape;
    std::vector<std::byte> scalars;
    std::optional<double> microseconds;
  };

  struct KernelTimes {
    std::unique_ptr<exec::Program> optimised;  // where that is not what runs
    std::vector<Counted> counted;
  };

  std::map<const Kernel*, KernelTimes> kernels_;
};

}  // namespace warpfit::vgpu
