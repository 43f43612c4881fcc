#pragma once

#include <string>
#include <string_view>

namespace warpfit {

// A name for content, fit for a file name.
std::string digest(std::string_view content);

}  // namespace warpfit
