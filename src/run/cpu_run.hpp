#pragma once

#include "build/cpu_build.hpp"
#include "support/process.hpp"

namespace warpfit {

struct CpuRun {
  CheckResult result;
  int exit_code = 0;
};

// Runs the program once, and hands over what the runtime's shim saw.
CpuRun run_on_cpu(const std::vector<std::string>& arguments, const CpuProgram& program, CheckRequest request,
                  const Streams& streams);

}  // namespace warpfit
