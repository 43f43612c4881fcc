#pragma once

#include "plan.cuh"
#include "reduce.cuh"
#include "reduce_transform.cuh"
#include "scan.cuh"

namespace warpfit {

// Enough temporary memory for the plan of these arrays, or for any one call on them but sort and top_k. T is
// the type of the results, or of the elements where those are larger or there are no others.
template <class T, class Offsets>
std::size_t scratch_bytes(const ragged<Offsets>& arrays) {
  using namespace detail;
  // softmax, logsumexp and argmax fold pairs.
  using pair = slots<char, std::clamp<int>(2 * sizeof(T), 16, 32)>;
  using element = slots<char, std::min<int>(sizeof(T), 16)>;
  const auto room = [&](int size, workspace::needs (*needs)(int64_t, int64_t)) {
    const int64_t tiles = tile_count(arrays.total, size);
    return needs(tiles, tiles + 1).room();
  };
  return std::max(
      {plan_room(arrays.total), room(staged_tile<tuning::ragged_reduce, T>::size, reduce_needs<T>),
       room(staged_tile<tuning::ragged_reduce, pair>::size, reduce_needs<pair>),
       room(staged_tile<tuning::ragged_scan, T>::size, look_back<T>::needs),
       room(staged_tile<tuning::small_sms::select, T>::size, look_back<count_of<Offsets>>::needs),
       room(fused_shape<tuning::reduce_transform, element, pair>::size, fused_mail<pair>::needs)});
}

}  // namespace warpfit
