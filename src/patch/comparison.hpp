#pragma once

#include "run/runner.hpp"

namespace warpfit {

// What a change may do to a program's results.
struct Allowance {
  bool reorders = false;  // floating-point operations, as was shown for each launch
  bool resizes = false;   // buffers that only kernels use
  bool prints = false;    // from a kernel, so that no number in the output can be taken for a timing
  double tolerance = -1;  // negative for the default of each element type
};

// How a run stands against the original's.
struct Comparison {
  std::string difference{};  // empty where it passed
  std::string gap{};         // why passing says too little
};

// `repeat` is a second run of the original, or the first again. What differs between those two is left out.
struct Runs {
  const Trace& original;
  const Trace& repeat;
  const Trace& changed;
};

Comparison compare_readbacks(const Runs& runs, const Allowance& allowance, const fs::path& store);
Comparison compare_outputs(const Runs& runs, const Allowance& allowance);

}  // namespace warpfit
