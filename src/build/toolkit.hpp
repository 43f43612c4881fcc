#pragma once

#include <string>
#include <vector>

#include "support/files.hpp"

namespace warpfit {

struct Toolkit {
  fs::path nvcc;
  std::string version;  // "13.0.88"
  fs::path bin;         // the nvcc in PATH may be a script, and lie elsewhere
};

// The first of a supported version: in PATH, in $CUDA_HOME, among NVIDIA's wheels, the one that warpfit was
// built with, or in /usr/local/cuda.
const Toolkit& toolkit();

// Headers below these are the toolkit's or the system's.
const std::vector<std::string>& library_roots();

}  // namespace warpfit
