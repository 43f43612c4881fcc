#pragma once

#include "report/report.hpp"

namespace warpfit {

// A few of the times measured: blocks down, and grids across where the grid is free.
std::string shape_table(const Device& device, const Launch& launch, const Tuning& tuning);

}  // namespace warpfit
