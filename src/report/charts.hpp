#pragma once

#include "report/report.hpp"

// Figures for the HTML page. None holds text of the user's.
namespace warpfit {

// The time of each block and grid that was tried. Empty where there are too few.
std::string heat_map(const Device& device, const Launch& launch, const Tuning& tuning);

// Warps on an SM against the block, the registers and the shared memory.
std::string occupancy_curves(const Device& device, const Launch& launch);

std::string block_timeline(const Device& device, const Explanation& explanation);

}  // namespace warpfit
