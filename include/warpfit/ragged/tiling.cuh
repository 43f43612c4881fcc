// Cuts the elements of all arrays into equal tiles, one a block, and finds the array at each cut.
#pragma once

#include "arrays.cuh"
#include "workspace.cuh"

namespace warpfit::detail {

// Cuts lie at multiples of this index, wherever the offsets start, so that tiles are aligned as the data is.
inline constexpr int granule = 128;

inline int64_t tile_count(int64_t total, int size) { return divide_up(total + granule - 1, size); }

// How many arrays end at or before `position`, given that the answer lies from `low` to `high`.
// Groups of `Lanes` lanes search together.
template <int Lanes, class Offsets>
__device__ int arrays_ended_by(Offsets offsets, int64_t position, unsigned low, unsigned high) {
  const unsigned member = threadIdx.x % Lanes;
  const unsigned group = lanes_up_to(Lanes - 1) << (lane_index() - member);
  while (low < high) {
    const unsigned step = (high - low) / (Lanes + 1) + 1;
    const unsigned probe = low + (member + 1) * step;
    const bool ended = probe <= high && static_cast<int64_t>(offsets[probe]) <= position;
    low += step * (Lanes == 1 ? ended : __popc(__ballot_sync(group, ended) & group));
    high = min(high, low + step - 1);
  }
  return static_cast<int>(low);
}

// The same among all `count` arrays. The first probes lie ever further to each side of `guess`, so that a
// good one saves most of the waits for memory, and a bad one adds one.
template <int Lanes, class Offsets>
__device__ int arrays_ended_near(Offsets offsets, int64_t position, unsigned guess, unsigned count) {
  constexpr int half = Lanes / 2;
  const int member = threadIdx.x % Lanes;
  const unsigned group = lanes_up_to(Lanes - 1) << (lane_index() - member);
  // Random lengths stray from the guess by a few times the root of their count.
  const int widest = (warp_size - __clz(count)) / 2 + 3;
  const int distance = 1 << (member < half ? half - 1 - member : member - half) * widest / (half - 1);
  const unsigned probe = clamp(int64_t{guess} + (member < half ? 1 - distance : distance), 1, count);
  const int ended = __popc(__ballot_sync(group, static_cast<int64_t>(offsets[probe]) <= position) & group);
  const unsigned low = __shfl_sync(group, probe, ended - 1, Lanes);
  const unsigned beyond = __shfl_sync(group, probe, ended, Lanes);
  return arrays_ended_by<Lanes>(offsets, position, ended == 0 ? 0 : low, ended == Lanes ? count : beyond - 1);
}

// Where each tile's first array comes from: a kept plan, or else a search. Many arrays make that slow, so the
// first blocks of the launch then search for all later tiles and post hints. A tile whose hint has not come
// searches for itself, so nothing depends on the order of blocks.
template <class Offsets>
struct tiling {
  using index_type = value_of<Offsets>;
  static constexpr int hint_lanes = tuning::lanes_a_planning_search;

  tiling(const ragged<Offsets>& arrays, int size)
      : offsets(arrays.offsets),
        count(arrays.count),
        size(size),
        total(arrays.total),
        tiles(tile_count(arrays.total, size)),
        arrays_an_element(count / std::max(1.0, static_cast<double>(total))),
        planned(arrays.planned),
        last_planned(tile_count(arrays.total, granule)),
        first_hinted(tuning::most_elements_unplanned / size) {}

  // Also for the end of the last tile.
  int64_t hints_wanted() const {
    return planned == nullptr && count > tuning::most_arrays_unplanned &&
                   total > tuning::most_elements_unplanned
               ? tiles + 1 - first_hinted
               : 0;
  }

  __device__ int64_t offset(int array) const { return static_cast<int64_t>(offsets[array]); }
  __device__ int64_t origin() const { return offset(0) & -int64_t{granule}; }

  // Starts each kernel. True if this block has posted hints, and has no tile.
  __device__ bool post_hints() const {
    if (blockIdx.x >= planners) return false;
    const int64_t entry = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / hint_lanes;
    if (first_hinted + entry > tiles) return true;
    const int first = search_first<hint_lanes>(first_hinted + entry);
    hints.open();
    if (threadIdx.x % hint_lanes == 0) hints.post(entry, first);
    return true;
  }

  // This block's number among the others.
  __device__ unsigned block() const { return blockIdx.x - planners; }

  // The first array that has not ended when a tile starts. Tile 0 also gets the empty arrays before it.
  template <int Lanes>
  __device__ int search_first(int64_t tile) const {
    if (tile == 0) return 0;
    const int64_t position = origin() + tile * size;
    const double guess = fmin(static_cast<double>(position - offset(0)) * arrays_an_element, 1.0 * count);
    return arrays_ended_near<Lanes>(offsets, position, static_cast<unsigned>(guess), count);
  }

  // The same for a whole warp, without a search where it can.
  __device__ int first_of(int64_t tile) const {
    if (planned != nullptr) return planned[min(tile * (size / granule), last_planned)];
    if (planners != 0 && tile >= first_hinted) {
      int first = 0;
      hints.open();
      if (__all_sync(all_lanes, hints.try_read(tile - first_hinted, first))) return first;
    }
    return search_first<warp_size>(tile);
  }

  Offsets offsets;
  int count;
  int size;
  int64_t total;
  int64_t tiles;
  double arrays_an_element;
  const int* planned;  // for each granule
  int64_t last_planned;
  int first_hinted;  // earlier tiles start before a hint could come
  unsigned planners = 0;
  mailbox hints{};
};

// Launches kernel(cuts, mailbox, arguments...).
template <class Offsets, class... Parameters, class... Arguments>
void launch_tiles(void (*kernel)(Parameters...), shape size, tiling<Offsets>& cuts, const workspace& space,
                  cudaStream_t stream, const Arguments&... arguments) {
  cuts.hints = space.hints;
  cuts.planners = static_cast<unsigned>(divide_up(space.hint_count * cuts.hint_lanes, size.threads));
  size.blocks += cuts.planners;
  size.starts_early = space.begin_clearing(stream);
  launch(kernel, size, stream, cuts, space.mail, arguments...);
}

}  // namespace warpfit::detail
