#pragma once

#include <vector>

#include "exec/program.hpp"

namespace warpfit::counts {

// What the machine code for one PTX instruction takes, for one warp.
struct Cost {
  float issue_slots = 1;
  float double_slots = 0;
  float special_slots = 0;
  float latency = 4;        // in cycles
  float tensor_cycles = 0;  // of an H100's SM
};

// For each op of the program.
std::vector<Cost> costs_of(const exec::Program& program);

}  // namespace warpfit::counts
