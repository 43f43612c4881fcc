#pragma once

#include <string>

namespace warpfit {

// A text report, with its severities and fixes marked for a terminal.
std::string with_colour(const std::string& text);

}  // namespace warpfit
