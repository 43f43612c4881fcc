#pragma once

#include "build/target.hpp"

namespace warpfit {

// The text of a program that makes one launch. Its arguments pick a value for each of `lets`, by index.
std::string launch_line_program(const std::vector<fs::path>& includes, const std::string& line,
                                const std::vector<Choices>& lets);

}  // namespace warpfit
