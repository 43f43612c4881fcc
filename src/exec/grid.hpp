#pragma once

#include <optional>

#include "exec/job.hpp"

namespace warpfit::exec {

struct Outcome {
  std::uint64_t blocks_run = 0;  // to their end
  std::uint64_t thread_instructions = 0;
  std::uint64_t warp_instructions = 0;
  std::optional<Stop> stop;
  std::string output;  // of printf
  std::vector<ChildLaunch> children;
};

// Runs the first cluster, the last, and then the others in order. The result is that of running them one
// after the other, whatever the number of cores: they run side by side, and take turns where their order
// matters.
Outcome run_grid(const Job& job, ObserverFactory& factory);

// Those of the job's sample, in whole clusters.
std::uint64_t blocks_to_run(const Job& job);

// The number of the block that has this place in that order.
std::uint64_t block_at(const Job& job, std::uint64_t rank);

}  // namespace warpfit::exec
