#pragma once

#include "exec/job.hpp"
#include "vgpu/modules.hpp"

namespace warpfit::vgpu {

// Tries a launch as the optimised build would run it, which may load a struct in one piece, and has stack
// frames of other sizes. Memory is left as it was.
std::vector<Finding> try_optimised_code(const Kernel& kernel, const exec::Job& job);

// From its `optimised_ptx`, with the variables of the program that runs.
std::unique_ptr<exec::Program> optimised_program(const Kernel& kernel);

}  // namespace warpfit::vgpu
