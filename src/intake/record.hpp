#pragma once

#include "intake/target.hpp"
#include "launch/capture.hpp"
#include "support/process.hpp"

namespace warpfit {

struct Recording {
  fs::path directory;   // exists, and takes the capture's files
  std::string kernels;  // the pattern of those whose memory is stored
  ProgramOutput output = ProgramOutput::standard_output;
};

// Both run the program on the GPU, with the capture library injected.
Capture record(const Recording& recording, const Process& process);
// `program` was built from `sources`. A launch line runs once for each combination of its values.
Capture record(const Recording& recording, const Sources& sources, const fs::path& program);

}  // namespace warpfit
