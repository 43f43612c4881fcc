#pragma once

#include "build/target.hpp"

namespace warpfit {

// Lines and whole call stacks on the host tell where a launch is.
inline constexpr const char* host_line_flag = "-Xcompiler=-g1,-fno-optimize-sibling-calls";

// One file for nvcc, with all its flags.
struct Unit {
  fs::path file;
  std::vector<std::string> flags;
};

bool is_cuda(const Unit& unit);

// What is compiled for a GPU of this compute capability: objects and libraries are not, and a launch
// line's main stands in for the files that it includes.
std::vector<Unit> units_of(const Sources& sources, int capability);

fs::path build_program(const Sources& sources, int capability);

[[noreturn]] void refuse_without_main(const Sources& sources);

// Those of the command line, with this architecture unless they name one.
Flags flags_for(const Sources& sources, int capability);

}  // namespace warpfit
