#pragma once

#include "report/report.hpp"

namespace warpfit {

// With several launches, a line for each and the detail of the one that saves the most; with `verbose`, of
// all.
std::string as_text(const Report& report, bool verbose);

}  // namespace warpfit
