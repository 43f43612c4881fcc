// Every number that can be tuned. Any legal value gives right results. Those that shape rounding or a
// schedule are the same on every GPU. Those of argmax and small SMs, and a few of sort and top_k, are
// estimates. The others were found on an H100.
#pragma once

namespace warpfit {

inline constexpr int warp_size = 32;

namespace tuning {

// `Blocks` is how many must fit an SM, where the compiler would otherwise spend registers too freely.
template <int Threads, int Items, int Blocks = 1>
struct block {
  static constexpr int threads = Threads;
  static constexpr int items = Items;
  static constexpr int blocks = Blocks;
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
using ragged_reduce = block<256, 5, 4>;
// Its iterator makes one plain load an element, so the registers are left to the compiler.
using argmax = block<ragged_reduce::threads, ragged_reduce::items, 0>;
using ragged_scan = block<256, 7>;

// Up to this many elements, `reduce` and the scans give a block to each array if the mean length lies between
// the other two numbers.
using piece_scan = block<128, 8, 9>;
inline constexpr int most_elements_in_pieces = 1 << 23;
inline constexpr int least_mean_for_pieces = 512;
inline constexpr int longest_piece = 1 << 13;

// An item is four elements. The first `tile_threads` hold a tile, and the rest what its last array overhangs.
struct reduce_transform : block<256, 7, 5> {
  static constexpr int tile_threads = 192;
  using rereading = block<tile_threads, items, 6>;
};

inline constexpr int binning_threads = 512;
inline constexpr int top_k_binning_threads = 256;
inline constexpr int longest_tiny_array = 8;
// An item is four bytes.
using network = block<256, 32, 2>;
// Up to this many keys with no values, whole pieces would leave SMs idle, so they are halved.
inline constexpr int most_elements_in_half_pieces = 1 << 21;
inline constexpr int look_back_window = 4;
// Grids that stride over work of unknown size have this many times the blocks that the GPU holds.
inline constexpr int sorting_waves = 4;
inline constexpr int top_k_waves = 2;

// An item is one place in a list of twice the largest k.
using small_top_k = block<32, 2, 32>;
using middle_top_k = block<64, 4, 12>;
using large_top_k = block<256, 8, 2>;
inline constexpr int top_k_elements_in_flight = 1 << 21;
inline constexpr int least_batches_a_piece = 2;
inline constexpr int most_batches_a_piece = 32;

// What depends on the architecture. The A100, H100 and B200 have over 160 KiB of shared memory an SM.
constexpr bool has_large_sms(int capability) {
  return capability == 80 || (capability >= 90 && capability < 120);
}

struct large_sms {
  using select = block<256, 7, 6>;
  // An item is four bytes of keys and values.
  using radix_sort = block<256, 32, 2>;
};

// The tiles are scaled so that several fit 64 KiB.
struct small_sms {
  using select = block<256, 3, 4>;
  using radix_sort = block<256, 12, 3>;
};

// Up to this many arrays, or this many elements, blocks find their own arrays, which saves a launch.
inline constexpr int most_arrays_unplanned = 1 << 16;
inline constexpr int most_elements_unplanned = 1 << 23;
inline constexpr int lanes_a_planning_search = 4;

// With more arrays than this in a tile, most are empty, and searching skips them.
inline constexpr int crowd = 1 << 14;

// Between calls, the pool keeps at most the GPU's memory over this of what they have used.
inline constexpr int memory_over_pool = 128;
inline constexpr unsigned streams_with_a_workspace = 16;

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
// Up to these sizes of a colour, a barrier of the block, or of the grid, costs less than more threads would
// save. The first counts the resources that its items touch.
inline constexpr int most_touches_for_a_block = 2048;
inline constexpr int widest_colour_for_a_grid = 1 << 17;
// Beside wider ones, a block takes colours up to this width. No block of a cooperative launch is smaller.
inline constexpr int widest_narrow_colour = 128;

}  // namespace tuning
}  // namespace warpfit
