#pragma once

#include "report/report.hpp"

namespace warpfit {

// What the patch gains, and how far it was verified.
std::string describe_gain(const Report& report, const Patch& patch);

// The patch and the suggestion, each with its diff.
std::string describe_patches(const Report& report);

}  // namespace warpfit
