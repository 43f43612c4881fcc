#pragma once

#include "patch/job.hpp"
#include "patch/outcome.hpp"

namespace warpfit {

// Searches each wanted site, and lets the patched program decide. `varied` are the constants of --vary.
ProgramOutcome tune_program(const TuningJob& job, const std::vector<Choices>& varied);

}  // namespace warpfit
