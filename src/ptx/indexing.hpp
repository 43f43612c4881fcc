#pragma once

#include <array>

#include "ptx/module.hpp"

namespace warpfit::ptx {

// What a kernel's code shows about its use of the launch's shape, whatever its data. Data may leave threads
// idle, so only this can tell that a launch may give some up.
struct Indexing {
  struct Axis {
    bool is_global = false;    // a thread's place matters only as blockIdx * blockDim + threadIdx
    bool is_compared = false;  // that index is held against a bound
    bool tests_its_block =
        false;  // threads that never cooperate branch on, or store, their block's size or their place in it
    bool reads_block_size = false;
    bool reads_grid_size = false;
    bool loops_over_grid = false;   // no access to global memory is made once for each block
    bool loops_over_block = false;  // nor once for each thread of a block
    bool writes_by_block = false;   // each block has a result of its own
  };

  std::array<Axis, 3> axes{};
  bool prints = false;
  bool indexes_by_thread = false;   // some access to global memory depends on threadIdx
  std::size_t global_accesses = 0;  // instructions
};

// For a kernel that has its block's size as a constant or an argument, pass that size as `known_block`.
// Throws Error where the PTX lacks the kernel.
Indexing indexing_of(const Module& module, std::string_view kernel,
                     const std::array<std::uint32_t, 3>& known_block = {});

}  // namespace warpfit::ptx
