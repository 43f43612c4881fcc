#pragma once

#include <string>
#include <vector>

#include "build/target.hpp"
#include "core/cpu_options.hpp"
#include "patch/shard.hpp"
#include "support/process.hpp"

namespace warpfit {

// The command line, as each command sees it.
struct Options {
  TargetWords target;
  std::string device;  // empty for the GPU in this machine, or else an H100
  bool no_gpu = false;
  std::string kernels;
  bool json = false;
  bool verbose = false;
  std::string html;
  std::string sarif;
  std::string fail_on = "error";
  unsigned timeout = 0;  // seconds, or 0 for none

  TuneOptions tune;
  RewriteOptions rewriting;
  std::vector<Choices> varied;
  std::size_t top = 0;  // 0 for all
  std::string patch;
  bool apply = false;
  std::optional<std::vector<std::string>> verify_with;
  ShardNumber shard;
  std::vector<std::string> shard_directories;

  bool no_sampling = false;
  bool other_blocks = false;
  CpuOptions cpu;

  std::string output;

  int registers = -1;  // negative where not given
  int block = 0;
  int shared = 0;
};

inline ProgramOutput program_output(const Options& options) {
  return options.json ? ProgramOutput::standard_error : ProgramOutput::standard_output;
}

}  // namespace warpfit
