#pragma once

#include <chrono>

#include "trace/log.hpp"

namespace warpfit::vgpu {

// Tells the command, at most once a second, which launch runs and how far it has come.
class LaunchProgress {
 public:
  explicit LaunchProgress(TraceWriter& writer) : writer_(writer) {}

  void start(const std::string& kernel);
  void advance(const std::string& kernel, std::uint64_t blocks_run, std::uint64_t blocks);

 private:
  TraceWriter& writer_;
  std::uint64_t launches_ = 0;
  std::uint64_t blocks_run_ = 0;
  std::chrono::steady_clock::time_point started_;
  std::chrono::steady_clock::time_point shown_;
};

}  // namespace warpfit::vgpu
