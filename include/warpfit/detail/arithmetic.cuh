#pragma once

#include <cstdint>

namespace warpfit::detail {

using std::int64_t;

inline constexpr int vector_bytes = 16;
inline constexpr int sector_bytes = 32;
// A copy to shared memory that is aligned to less is split, which costs `select` a tenth of its speed.
inline constexpr int line_bytes = 128;

__host__ __device__ constexpr int64_t divide_up(int64_t count, int64_t unit) {
  return (count + unit - 1) / unit;
}

__host__ __device__ constexpr int clamp(int64_t value, int low, int high) {
  return value < low ? low : value > high ? high : static_cast<int>(value);
}

__host__ __device__ constexpr int floor_log2(int value) { return value < 2 ? 0 : 1 + floor_log2(value / 2); }

// The largest power of two that divides `bytes`, up to `most`.
__host__ __device__ constexpr int alignment_in(int bytes, int most) {
  return (bytes & -bytes) < most ? bytes & -bytes : most;
}

}  // namespace warpfit::detail
