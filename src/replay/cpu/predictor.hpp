#pragma once

#include <map>

#include "replay/cpu/loaded_code.hpp"

namespace warpfit {

// The model's time for each shape of one launch. It throws LaunchFailure where a shape cannot be counted.
class Predictor {
 public:
  Predictor(const CpuReplay& cpu, const Replay& replay, const Launch& original, const Launch& varied);

  double microseconds(const Candidate& candidate);

 private:
  // Learns from the original's every block whether a sample can stand for a launch.
  void survey();
  Profile profile_of(const Candidate& candidate, bool is_whole);
  double time_of(const Candidate& candidate, const Profile& profile) const;

  const CpuReplay& cpu_;
  const Replay& replay_;
  Launch surveyed_;  // the original, with this snapshot alone
  Speeds speeds_;
  MappedBuffers buffers_;  // counting undoes what it writes
  LoadedCode original_;
  LoadedCode varied_;
  std::optional<bool> needs_all_blocks_;
  double thread_instructions_ = 0;
  std::map<std::pair<Shape, bool>, double> times_;
};

// For a run that stopped, or that left its buffers where there is no stop.
[[noreturn]] void throw_failure(const std::optional<exec::Stop>& stop);

}  // namespace warpfit
