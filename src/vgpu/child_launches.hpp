#pragma once

#include "vgpu/execute.hpp"

namespace warpfit::vgpu {

// Runs a launch, and then those that its kernel made. To other commands, they all are one.
void run_with_children(const KernelLaunch& launch, const Task& task);

}  // namespace warpfit::vgpu
