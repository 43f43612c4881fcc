#pragma once

#include <string>

namespace warpfit {

// The PTX that -lineinfo and -G leave in a cubin, or nothing. It has lost its source lines.
std::string embedded_ptx(std::string_view cubin);

// Makes each instruction's place its own line in `file`.
std::string with_own_lines(const std::string& ptx, const std::string& file);

}  // namespace warpfit
