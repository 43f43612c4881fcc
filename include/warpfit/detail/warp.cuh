// Warp-wide steps on values of any type. All keep the order of the lanes, so no operator has to commute.
#pragma once

#include <cstring>

#include "../tuning.cuh"
#include "arithmetic.cuh"

namespace warpfit::detail {

inline constexpr unsigned all_lanes = ~0U;

__device__ inline int lane_index() { return threadIdx.x % warp_size; }
__device__ inline int warp_index() { return threadIdx.x / warp_size; }
__device__ inline unsigned lanes_up_to(int lane) { return all_lanes >> (warp_size - 1 - lane); }
// -1 where none is set.
__device__ inline int highest_lane(unsigned lanes) { return warp_size - 1 - __clz(lanes); }

template <class T>
struct words_of {
  static constexpr int count = (sizeof(T) + sizeof(unsigned) - 1) / sizeof(unsigned);

  __device__ explicit words_of(const T& value) { memcpy(words, &value, sizeof(T)); }
  __device__ void copy_to(T& value) const { memcpy(static_cast<void*>(&value), words, sizeof(T)); }

  unsigned words[count] = {};
};

template <class T, class Move>
__device__ T shuffle(T value, Move move) {
  words_of<T> parts(value);
#pragma unroll
  for (unsigned& word : parts.words) word = move(word);
  parts.copy_to(value);
  return value;
}

// Lane 0 gets the fold of the first `count` lanes.
template <class T, class Op>
__device__ T warp_fold(T value, int count, Op& op) {
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const T later =
        shuffle(value, [=](unsigned word) { return __shfl_down_sync(all_lanes, word, distance); });
    if (lane_index() + distance < count) value = op(value, later);
  }
  return value;
}

// An inclusive scan that starts anew at each lane in `heads`.
template <class T, class Op>
__device__ T warp_scan(T value, unsigned heads, Op& op) {
  const int reach = lane_index() - highest_lane((heads | 1) & lanes_up_to(lane_index()));
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const T earlier =
        shuffle(value, [=](unsigned word) { return __shfl_up_sync(all_lanes, word, distance); });
    if (distance <= reach) value = op(earlier, value);
  }
  return value;
}

// Room for values in shared memory, where no constructor may run.
template <class T, int Count, int Alignment = alignof(T)>
struct slots {
  __device__ T& operator[](int index) { return reinterpret_cast<T*>(bytes)[index]; }

  alignas(T) alignas(Alignment) unsigned char bytes[Count * sizeof(T)];
};

}  // namespace warpfit::detail
