#pragma once

#include "tiling.cuh"

namespace warpfit::detail {

// One block's tile. Places count from its start.
template <int Threads, class Offsets>
struct block_tile {
  using index_type = value_of<Offsets>;
  static constexpr int threads = Threads;
  static constexpr int warps = Threads / warp_size;
  static_assert(warps >= 2);

  // Knows the elements but not yet the arrays, so that loads can be in flight during the search.
  __device__ block_tile(const tiling<Offsets>& cuts, unsigned index)
      : cuts(cuts),
        index(index),
        start(cuts.origin() + int64_t{index} * cuts.size),
        begin(clamp(cuts.offset(0) - start, 0, cuts.size)),
        end(clamp(cuts.offset(cuts.count) - start, 0, cuts.size)),
        reach(cuts.size) {
    require_total(cuts.offset(cuts.count) - cuts.offset(0), cuts.total);
  }

  // Is a barrier.
  __device__ void find_arrays() {
    find_ends();
    // Many offsets take several turns, each of which would wait for DRAM.
    if (last - first > 4 * Threads) prefetch_offsets();
  }

  __device__ void prefetch_offsets(int most = tuning::crowd) const {
    if (!is_crowded()) prefetch<Threads>(cuts.offsets, first, min(last - first + 2, most));
  }

  template <class In>
  __device__ void prefetch_elements(In in) const {
    prefetch<Threads>(in, start + begin, end - begin);
  }

  // Finds `first` and `last`, and no more. Is a barrier.
  __device__ void find_ends() {
    __shared__ int found[2];
    if (const int side = warp_index(); side < 2) {
      const int array = cuts.first_of(int64_t{index} + side);
      if (lane_index() == 0) found[side] = array;
    }
    __syncthreads();
    first = found[0];
    last = min(found[1], cuts.count - 1);
  }

  __device__ bool is_whole() const { return begin == 0 && end == cuts.size; }
  __device__ bool is_crowded() const { return last - first > tuning::crowd; }
  // No place lies before `least`, or more than one beyond the tile's reach.
  __device__ int place_of(index_type offset, int least = -1) const {
    if constexpr (std::is_same_v<index_type, int>) {
      return max(least, min(offset - static_cast<int>(start), reach + 1));
    } else {
      return clamp(static_cast<int64_t>(offset) - start, least, reach + 1);
    }
  }
  __device__ int array_at(int place, int from) const {
    return arrays_ended_by<1>(cuts.offsets, start + place, from, last);
  }

  // Some thread calls visit(array, begin, end) for each array from `first` to `last`. A crowded tile leaves
  // out those that have no element in it.
  template <class Visit>
  __device__ void visit_arrays(Visit visit) const {
    if (is_crowded()) return visit_by_search(visit);
    constexpr int batch = 4;
    for (int next = first + threadIdx.x; next <= last; next += batch * Threads) {
      index_type bounds[batch][2];
#pragma unroll
      for (int turn = 0; turn < batch; ++turn) {
        const int array = next + turn * Threads;
        if (array <= last) bounds[turn][0] = cuts.offsets[array], bounds[turn][1] = cuts.offsets[array + 1];
      }
#pragma unroll
      for (int turn = 0; turn < batch; ++turn) {
        const int array = next + turn * Threads;
        if (array <= last) visit(array, place_of(bounds[turn][0]), place_of(bounds[turn][1]));
      }
    }
  }

  const tiling<Offsets>& cuts;
  unsigned index;
  int64_t start;
  int begin;  // of the elements that exist
  int end;
  int reach;
  int first = 0;
  int last = 0;

 private:
  template <class Visit>
  __device__ void visit_by_search(Visit& visit) const {
    const int share = (cuts.size - 1) / Threads + 1;
    const int stop = min(end, static_cast<int>(threadIdx.x + 1) * share);
    int array = first;
    for (int place = max(begin, static_cast<int>(threadIdx.x) * share); place < stop;) {
      array = array_at(place, array);
      const int from = place_of(cuts.offsets[array]);
      const int to = place_of(cuts.offsets[array + 1]);
      if (from == place || place == 0) visit(array, from, to);
      place = max(to, place + 1);
    }
  }
};

}  // namespace warpfit::detail
