#pragma once

#include <array>

#include "ptx/spelling.hpp"

namespace warpfit::exec {

// What a CUtensorMap holds here. A GPU's is undocumented, and cannot be run.
struct TensorMap {
  static constexpr std::uint64_t signature = 0x70616d'726f736e;
  static constexpr int most_axes = 5;

  // The places of a box along an axis but the first.
  std::uint32_t places(int axis) const { return (box[axis] + steps[axis] - 1) / steps[axis]; }

  std::uint64_t own_signature = signature;
  std::uint64_t address = 0;
  std::array<std::uint64_t, most_axes> strides{};  // in bytes
  std::array<std::uint32_t, most_axes> last{};     // the greatest coordinate
  std::array<std::uint16_t, most_axes> box{1, 1, 1, 1, 1};
  std::array<std::uint8_t, most_axes> steps{1, 1, 1, 1, 1};
  ptx::Type type{};  // exotic for tf32, to which a load rounds
  std::uint8_t rank = 0;
  std::uint8_t swizzle = 16;  // its width in bytes
  std::uint8_t fills_with_nan = 0;
};

static_assert(sizeof(TensorMap) <= 128);

}  // namespace warpfit::exec
