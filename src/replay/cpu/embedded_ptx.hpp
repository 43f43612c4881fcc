#pragma once

#include <string>

namespace warpfit {

// The PTX that -lineinfo and -G leave in a cubin, or nothing. It has lost its source lines.
std::string embedded_ptx(std::string_view cubin);

}  // namespace warpfit
