#pragma once

#include <functional>

#include "intake/cpu_build.hpp"
#include "intake/record.hpp"

namespace warpfit {

struct CpuRun {
  CheckResult result;
  int exit_code = 0;
};

// Runs the program once for each combination of its --let values, and hands over what the stand-in runtime
// saw, with call stacks turned into source lines.
void run_on_cpu(const CpuProgram& program, const Sources& sources, CheckRequest request, ProgramOutput output,
                const std::function<void(CpuRun, const std::string& label)>& on_run);

// The same, saving its launches in place of checking them.
Capture record_on_cpu(const Recording& recording, const Sources& sources, const CpuProgram& program,
                      CheckRequest request);

}  // namespace warpfit
