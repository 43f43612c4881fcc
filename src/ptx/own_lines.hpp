#pragma once

#include <string>

namespace warpfit::ptx {

// Makes each instruction's place its own line in `file`, unless the PTX has source lines.
std::string with_own_lines(const std::string& ptx, const std::string& file);

}  // namespace warpfit::ptx
