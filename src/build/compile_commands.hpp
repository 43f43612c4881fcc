#pragma once

#include "build/target.hpp"

namespace warpfit {

// Splits as a shell does, but runs nothing.
std::vector<std::string> split_command(const std::string& command);

// Puts the words of each --options-file in its place. CMake keeps long lists of flags in such files.
Flags with_option_files(const Flags& words, const fs::path& directory);

struct BuildFlags {
  Flags own;     // for this file
  Flags shared;  // for the link too
};

// What nvcc needs to compile a file as this command of nvcc, GCC or Clang does, from any directory. What
// chooses the GPU, the output or the warnings is left out.
BuildFlags flags_of_command(const std::vector<std::string>& command, const fs::path& directory);

// Adds the files of these CMake targets, and gives each file the flags that the user's build compiles it
// with. `database` is a compile_commands.json, or the directory that holds it.
void take_from_build(Sources& sources, const fs::path& database,
                     const std::vector<std::string>& cmake_targets);

}  // namespace warpfit
