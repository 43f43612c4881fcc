#pragma once

#include <set>

#include "core/launch.hpp"

namespace warpfit::vgpu {

// Shares a budget of warp instructions among a program's launches, so that one of any size ends in seconds.
// What it decides does not depend on the machine or on the number of cores.
class Sampling {
 public:
  // With a budget of 0, everything runs.
  explicit Sampling(std::uint64_t budget) : is_on_(budget != 0), left_(budget) {}

  bool is_on() const { return is_on_; }

  // The most that this launch may take. With 0 it is skipped.
  std::uint64_t allowance_for(const Launch& launch);
  void spend(std::uint64_t warp_instructions);

  // True once for each kernel, line and shape.
  bool is_first(const Launch& launch) { return is_on_ && shapes_.insert(key_of(launch)).second; }

  // A loop that waits for results to converge may never end on incomplete ones. True once that is likely.
  bool note_launch_after_incomplete_readback();

 private:
  bool is_on_;
  std::uint64_t left_;
  std::set<std::pair<std::string, SourceLine>> sites_;
  std::set<LaunchKey> shapes_;
  std::uint64_t launches_after_readback_ = 0;
};

// Whether a launch that has come this far should run its other blocks.
bool fits(std::uint64_t allowance, std::uint64_t warp_instructions, std::uint64_t blocks_run,
          std::uint64_t blocks);

}  // namespace warpfit::vgpu
