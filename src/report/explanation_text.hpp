#pragma once

#include "report/report.hpp"

namespace warpfit {

// What limits a launch, and its losses: the largest few, unless `verbose` asks for all and for every line.
std::string describe_explanation(const Report& report, const LaunchReport& entry, bool verbose);

// "mostly latency (88.0 us), then DRAM (20.1 us)".
std::string describe_limits(const Explanation& explanation);

}  // namespace warpfit
