#pragma once

#include "intake/target.hpp"
#include "launch/checked.hpp"

namespace warpfit {

// A program that is linked to the stand-in runtime, and holds its kernels as unoptimised PTX.
struct CpuProgram {
  fs::path file;
  std::vector<KernelResources> resources;  // from the optimised build, which is what a GPU would launch
};

// The capability takes the place of any architecture among the flags.
CpuProgram build_for_cpu(const Sources& sources, int capability);

}  // namespace warpfit
