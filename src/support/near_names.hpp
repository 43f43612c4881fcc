#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpfit {

// " Did you mean a, b?" with the few names that are most like `wanted`, or nothing where none is like it.
std::string did_you_mean(std::string_view wanted, const std::vector<std::string>& names);

}  // namespace warpfit
