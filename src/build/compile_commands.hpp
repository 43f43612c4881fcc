#pragma once

#include "build/target.hpp"

namespace warpfit {

// Adds the files of these CMake targets, and gives each file the flags that the user's build compiles it
// with. `database` is a compile_commands.json, or the directory that holds it.
void take_from_build(Sources& sources, const fs::path& database,
                     const std::vector<std::string>& cmake_targets);

}  // namespace warpfit
