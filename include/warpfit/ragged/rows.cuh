// Moves a tile between global and shared memory. Each warp moves the consecutive places of its own threads, a
// row at a time.
#pragma once

#include <cuda_pipeline.h>

#include "../detail/pack.cuh"
#include "../detail/warp.cuh"

namespace warpfit::detail {

// A warp starts to fill its `Items` places a thread. Those outside `begin` to `end` repeat an element, so
// that the operator never sees a value that is none.
template <int Items, class T, class In>
__device__ void begin_load_rows(In in, int64_t start, int begin, int end, T* values) {
  const int warp_first = warp_index() * warp_size * Items;
  const int first = warp_first + lane_index();
  const bool is_whole = warp_first >= begin && warp_first + warp_size * Items <= end;
  const auto nearest = [&](int row) { return start + max(begin, min(first + row * warp_size, end - 1)); };
  constexpr bool is_copy = is_plain_memory<In> && std::is_same_v<value_of<In>, T>;
  using all = pack<T, Items>;
  if constexpr (is_copy && all::word_bytes >= 4) {
    if (is_whole && all::is_aligned(in + start)) {
      using word = typename all::word;
#pragma unroll
      for (int row = 0; row < all::word_count; ++row) {
        const int index = row * warp_size + lane_index();
        __pipeline_memcpy_async(reinterpret_cast<word*>(values + warp_first) + index,
                                reinterpret_cast<const word*>(in + start + warp_first) + index, sizeof(word));
      }
      return __pipeline_commit();
    }
  }
  if constexpr (is_copy && alignof(T) == sizeof(T) && sizeof(T) >= 4 && sizeof(T) <= vector_bytes) {
    // Through registers only a few would be in flight, and the whole call would wait for its last tile.
    constexpr int length = vector_bytes / sizeof(T);
    const auto copy_one = [&](int place) {
      __pipeline_memcpy_async(values + place, in + start + max(begin, min(place, end - 1)), sizeof(T));
    };
    const int least = (begin + length - 1) & -length;
    const int most = (end & -length) - length;
    if (least <= most && all::is_aligned(in + start)) {
      // Only the vectors that straddle an end are copied by element.
      const int low = least != begin ? least - length : -1;
      const int high = most + length != end ? most + length : -1;
#pragma unroll
      for (int row = 0; row < Items / length; ++row) {
        const int place = warp_first + (row * warp_size + lane_index()) * length;
        if (place != low && place != high)
          __pipeline_memcpy_async(values + place, in + start + max(least, min(place, most)), vector_bytes);
      }
      const int edge = lane_index() < length ? low : high;
      if (lane_index() < 2 * length && edge >= warp_first && edge < warp_first + warp_size * Items)
        copy_one(edge + lane_index() % length);
    } else {
#pragma unroll 1
      for (int row = 0; row < Items; ++row) copy_one(first + row * warp_size);
    }
    __pipeline_commit();
  } else {
    const auto copy_rows = [&](auto index_in) {
#pragma unroll
      for (int row = 0; row < Items; ++row) {
        const value_of<In> value = in[index_in(row)];
        values[first + row * warp_size] = static_cast<T>(value);
      }
    };
    is_whole ? copy_rows([&](int row) { return start + first + row * warp_size; }) : copy_rows(nearest);
  }
}

// Is a barrier.
__device__ inline void finish_load_rows() {
  __pipeline_wait_prior(0);
  __syncthreads();
}

// A warp writes those of its `Items` a thread whose places lie from `begin` to `end`.
template <int Length, int Items, class T, class Out>
__device__ void store_rows(const T* values, int64_t start, int begin, int end, Out out) {
  const int warp_first = warp_index() * warp_size * Items;
  const auto store_row = [&](int row, auto suits) {
    const int place = warp_first + (row * warp_size + lane_index()) * Length;
    pack<T, Length> own;
    own.read(values + place);
    run<Length>::at(start, place, begin, end).template store<decltype(suits)::value>(out, [&](int index) {
      return own.items[index];
    });
  };
  if (warp_first + warp_size * Items <= end && run<Length>::at(start, warp_first, begin, end).suits(out)) {
#pragma unroll
    for (int row = 0; row < Items / Length; ++row) store_row(row, std::true_type());
  } else {
#pragma unroll
    for (int row = 0; row < Items / Length; ++row) store_row(row, std::false_type());
  }
}

}  // namespace warpfit::detail
