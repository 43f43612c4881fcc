#pragma once

#include <algorithm>
#include <vector>

#include "../tuning.cuh"

namespace warpfit::detail {

// What runs between two waits for the whole GPU: one wide colour, or narrow ones that one block takes in
// turn.
struct alignas(16) stage {
  int first_colour;
  int end_colour;
  int begin;  // the place of its first item
  int widest;

  __host__ __device__ bool is_narrow() const { return widest <= tuning::widest_narrow_colour; }
};

inline std::vector<stage> stages_of(const std::vector<int>& starts) {
  std::vector<stage> stages;
  for (int colour = 0; colour + 1 < static_cast<int>(starts.size()); ++colour) {
    const stage alone{colour, colour + 1, starts[colour], starts[colour + 1] - starts[colour]};
    if (alone.is_narrow() && !stages.empty() && stages.back().is_narrow()) {
      stages.back().end_colour = alone.end_colour;
      stages.back().widest = std::max(stages.back().widest, alone.widest);
    } else {
      stages.push_back(alone);
    }
  }
  return stages;
}

// A schedule as kernels see it.
struct timetable {
  __device__ int item_at(int place) const { return order == nullptr ? place : __ldg(order + place); }

  const int* order;  // null where the items' data is arranged by place
  const int* starts;
  const stage* stages;
  int stage_count;
};

}  // namespace warpfit::detail
