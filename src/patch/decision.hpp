#pragma once

#include "patch/job.hpp"
#include "patch/timing.hpp"

namespace warpfit {

// What is left of some changes once the whole program has been run with them.
struct Decision {
  Changes kept{};
  std::optional<Timing> timing{};  // where there is a GPU
};

// Builds and runs the program with the changes, finds those at fault, and times the rest. One that is dropped
// gets its `failure`, and one that could not be verified in full its `gap`.
Decision decide(const TuningJob& job, Changes changes);

}  // namespace warpfit
