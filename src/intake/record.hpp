#pragma once

#include <functional>

#include "intake/kernels.hpp"
#include "launch/capture.hpp"
#include "support/process.hpp"

namespace warpfit {

struct Recording {
  fs::path directory;   // exists, and takes the capture's files
  std::string kernels;  // the pattern of those whose memory is stored
  ProgramOutput output = ProgramOutput::standard_output;
  bool only_times = false;  // and saves no memory, which leaves the program at its speed
};

// Gives the program's exit code. Processes that outlive it for long are ended, which adds a problem.
int run_with_children(const Command& command, ProgramOutput output, std::vector<std::string>& problems);

// Both run the program on the GPU, with the capture library injected.
Capture record(const Recording& recording, const Process& process);
// `program` was built from `sources`. A launch line runs once for each combination of its values.
Capture record(const Recording& recording, const Sources& sources, const fs::path& program);

// Stores the PTX of these kernels with their launches, so that the CPU can run them and name their lines.
void add_ptx(Capture& capture, const std::vector<Kernel>& kernels);

// Calls `run`, which gives the exit code, for each combination of --let values.
void for_each_run(
    const Sources& sources, const fs::path& program,
    const std::function<int(const std::vector<std::string>& arguments, const std::string& label)>& run);

}  // namespace warpfit
