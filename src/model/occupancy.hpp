#pragma once

#include <optional>
#include <string_view>

#include "model/device.hpp"

namespace warpfit {

// What a compiled kernel needs, whatever its launch.
struct Resources {
  int registers = 0;  // a thread
  int static_shared = 0;
  int max_threads = max_block_threads;  // lowered by __launch_bounds__
  int barriers = 1;
  // These are known only where warpfit compiled the kernel.
  int min_blocks = 0;     // the second launch bound
  int spilled_bytes = 0;  // of all its spill stores and loads
};

enum class Limiter { block_size, warps, blocks, registers, shared_memory, barriers };

std::string_view to_string(Limiter limiter);

struct Occupancy {
  int blocks_per_sm = 0;  // 0 where the block cannot launch
  int warps_per_sm = 0;
  double fraction = 0;
  Limiter limiter = Limiter::block_size;
};

// Dynamic shared memory counts as opted in, and the SM as giving all it can to shared memory.
Occupancy occupancy(const Architecture& sm, const Resources& kernel, int threads, int dynamic_shared);

// What to shed so that more blocks fit.
struct NextStep {
  int registers_to_shed = 0;
  int shared_bytes_to_shed = 0;
  int blocks_per_sm = 0;
};

// Empty where shedding registers and shared memory cannot help.
std::optional<NextStep> next_step(const Architecture& sm, const Resources& kernel, int threads,
                                  int dynamic_shared);

// 0 where no block can launch.
int largest_block(const Architecture& sm, const Resources& kernel, int dynamic_shared);

}  // namespace warpfit
