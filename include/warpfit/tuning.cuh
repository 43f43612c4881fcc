// Every number that can be tuned, as found on an H100. Any legal value gives right results.
#pragma once

namespace warpfit {

inline constexpr int warp_size = 32;

namespace tuning {

template <int Threads, int Items>
struct block {
  static constexpr int threads = Threads;
  static constexpr int items = Items;
  static_assert(threads % warp_size == 0);
};

// An item is one call. Small blocks make room for the next one sooner, but a short run pays for starting
// more.
using short_for_each = block<256, 2>;
using long_for_each = block<128, 3>;
inline constexpr int longest_short_run = 1 << 23;
using ragged_for_each = block<256, 16>;

// An item is one load of up to 16 bytes. Where threads read from shared memory, an odd count avoids bank
// conflicts.
using transform = block<256, 1>;
using ragged_transform = block<128, 4>;
using ragged_reduce = block<256, 5>;
using ragged_scan = block<256, 7>;

// An item is one tile's partial result.
using ragged_join = block<512, 8>;

// Up to this many arrays, or this many elements, blocks find their own arrays, which saves a launch.
inline constexpr int most_arrays_unplanned = 1 << 16;
inline constexpr int most_elements_unplanned = 1 << 23;
inline constexpr int lanes_a_planning_search = 4;

// With more arrays than this in a tile, most are empty, and searching skips them.
inline constexpr int crowd = 1 << 14;

// Between calls, the pool keeps at most the GPU's memory over this of what they have used.
inline constexpr int memory_over_pool = 128;

// An item is one row of a run that a warp colours in order. Longer runs waste fewer bids, and take more
// rounds. A prime keeps runs out of step with the rows of a mesh. This length and the next three numbers
// shape the schedule.
using colouring = block<512, 41>;
// The palette exceeds the highest degree by this share for each resource of an average item. Less gives
// fewer colours, and longer walks.
inline constexpr double spare_colours_a_resource = 0.125;
inline constexpr int most_eviction_rounds = 96;
// With more items stuck, the palette is too small for eviction to pay.
inline constexpr double most_stuck_share = 0.125;

inline constexpr int degrees_a_thread = 16;

// An item is one row of a warp's chunk.
using colour_sort = block<256, 32>;

using block_sweep = block<512, 1>;
using grid_sweep = block<512, 1>;
using colour_sweep = block<256, 1>;
// Up to these widths, a barrier of the block, or of the grid, costs less than more threads would save.
inline constexpr int widest_colour_for_a_block = 1024;
inline constexpr int widest_colour_for_a_grid = 1 << 17;
// Beside wider ones, a block takes colours up to this width. No block of a cooperative launch is smaller.
inline constexpr int widest_narrow_colour = 128;

}  // namespace tuning
}  // namespace warpfit
