#pragma once

#include "plan.cuh"
#include "reduce.cuh"
#include "scan.cuh"

namespace warpfit {

// Enough temporary memory for any one call on these arrays with results of type T, or for their plan.
template <class T, class Offsets>
std::size_t scratch_bytes(const ragged<Offsets>& arrays) {
  using namespace detail;
  const int64_t reduce_tiles = tile_count(arrays.total, tile_scan<tuning::ragged_reduce, T>::size);
  const int64_t scan_tiles = tile_count(arrays.total, tile_scan<tuning::ragged_scan, T>::size);
  return std::max({plan_room(arrays.total), reduce_room<T>(reduce_tiles, reduce_tiles + 1),
                   scan_room<T>(scan_tiles, scan_tiles + 1)});
}

}  // namespace warpfit
