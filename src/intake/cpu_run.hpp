#pragma once

#include "launch/checked.hpp"
#include "support/process.hpp"

namespace warpfit {

struct CpuRun {
  CheckResult result;
  int exit_code = 0;
};

// Runs a program that holds the stand-in runtime, and turns its call stacks into source lines.
CpuRun run_on_cpu(const std::vector<std::string>& arguments, const CheckRequest& request,
                  ProgramOutput output);

}  // namespace warpfit
