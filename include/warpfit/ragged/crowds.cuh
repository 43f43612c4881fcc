// The empty arrays of crowded tiles, which are too many for one block. Further blocks take a chunk each.
#pragma once

#include "block_tile.cuh"

namespace warpfit::detail {

inline int64_t chunk_count(int arrays) {
  return arrays > tuning::crowd ? divide_up(arrays, tuning::crowd) : 0;
}

// Rules out most chunks at the cost of one wait for memory. A crowded tile that shares arrays with a chunk
// holds a whole half of that chunk or of a neighbour.
template <class Offsets>
__device__ bool may_be_crowded(const tiling<Offsets>& cuts, int chunk) {
  constexpr int half = tuning::crowd / 2;
  const int from = (2 * (chunk - 1) + min(lane_index(), 5)) * half;
  return __any_sync(all_lanes, from >= 0 && from + half <= cuts.count &&
                                   cuts.offset(from + half) - cuts.offset(from) <= cuts.size);
}

// A crowded tile has more arrays than a chunk, so it holds an end of every chunk that it shares arrays with.
template <int Threads, class Offsets, class Visit>
__device__ void visit_crowds(const tiling<Offsets>& cuts, int chunk, Visit visit) {
  if (!may_be_crowded(cuts, chunk)) return;
  const int begin = chunk * tuning::crowd;
  const int end = min(cuts.count, begin + tuning::crowd);
  const auto tile_of = [&](int array) {
    return static_cast<unsigned>(max(cuts.offset(array + 1) - cuts.origin() - 1, int64_t{0}) / cuts.size);
  };
  const unsigned last = tile_of(end - 1);
  for (unsigned index = tile_of(begin);; index = last) {
    block_tile<Threads, Offsets> tile(cuts, index);
    tile.find_arrays();
    const int stop = tile.is_crowded() ? min(end, tile.last + 1) : 0;
#pragma unroll 4
    for (int array = max(begin, tile.first) + threadIdx.x; array < stop; array += Threads) {
      if (cuts.offset(array) == cuts.offset(array + 1)) visit(array);
    }
    if (index == last) return;
    __syncthreads();
  }
}

}  // namespace warpfit::detail
