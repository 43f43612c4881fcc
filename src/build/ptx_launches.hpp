#pragma once

#include <string>
#include <vector>

#include "support/files.hpp"

namespace warpfit {

// Rewrites each launch of one of these files' kernels in a launch line, since nvcc knows no such kernel.
// Gives the declarations that the line then needs.
std::string rewrite_ptx_launches(const std::vector<fs::path>& files, std::string& line);

}  // namespace warpfit
