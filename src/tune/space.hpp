#pragma once

#include <array>
#include <string>

#include "launch/launch.hpp"

namespace warpfit {

// How a kernel uses its shape, as far as its behaviour shows.
struct Usage {
  struct BlockAxis {
    bool varies = false;
    int grid_axis = -1;  // that shrinks as this grows; none where the block loops over its work
    std::uint32_t least = 1;
    std::uint32_t most = max_block_threads;
  };
  enum class Shared { at_least_original, proportional, constant };

  std::array<BlockAxis, 3> block{};
  std::array<bool, 3> free_grid{};  // the kernel strides over this axis
  bool square = false;              // block.x and block.y vary only together
  Shared shared = Shared::at_least_original;

  int first_free_axis() const;
};

// For people: "one item a thread".
std::string describe(const Usage& usage, const Shape& original);

// The shapes that a launch may take on a device.
struct Space {
  const Device& device;
  const Launch& launch;
  Usage usage{};

  // The original with another block, and the grid and shared memory that go with it.
  Shape with_block(const Dim3& block) const;
  // Changes the first free axis so that the grid has about this many blocks.
  Shape with_blocks(Shape shape, std::uint64_t blocks) const;
  Shape with_grid(Shape shape, std::size_t axis, std::uint64_t extent) const;

  // The blocks that are resident at once.
  std::uint64_t wave(const Shape& shape) const;
  bool can_launch(const Shape& shape) const;
  bool suits_usage(const Dim3& block) const;
};

}  // namespace warpfit
