#pragma once

#include <string>

namespace warpfit::ptx {

// For PTX with no source lines: makes each instruction's place its own line in `file`.
std::string with_own_lines(const std::string& ptx, const std::string& file);

}  // namespace warpfit::ptx
