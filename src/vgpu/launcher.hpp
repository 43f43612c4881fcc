#pragma once

#include "core/legality.hpp"
#include "exec/job.hpp"
#include "vgpu/execute.hpp"
#include "vgpu/status.hpp"

namespace warpfit::vgpu {

LaunchLimits limits_of(const Kernel& kernel, bool is_cooperative = false);

// Takes a copy of the arguments.
Command launch_command(Kernel& kernel, const Shape& shape, void** arguments, bool is_cooperative,
                       const SourceLine& site);

// Reports a launch that a GPU would not start.
[[noreturn]] void refuse(const KernelLaunch& launch, const SourceLine& site, const Finding& finding,
                         Status status);

void validate(const KernelLaunch& launch, const SourceLine& site);
// What the launches that a kernel made have to be held against.
struct LaunchEffects {
  std::vector<exec::ChildLaunch> children{};
  checks::Accesses accesses{};
  std::vector<checks::Accesses> late_accesses{};
  std::uint64_t warp_instructions = 0;
};

LaunchEffects run(const KernelLaunch& launch, const Task& task);

}  // namespace warpfit::vgpu
