#include "replay/miniature.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/arithmetic.hpp"

namespace warpfit {
namespace {

// Powers of two, which the usual blocks and numbers of items per thread divide.
Dim3 small_grid(const Shape& shape, int halvings) {
  constexpr std::array<std::uint32_t, 4> threads{0, 8192, 128, 32};
  constexpr std::array<std::uint32_t, 4> blocks{0, 32, 8, 4};
  const auto axes = std::ranges::count_if(shape.grid, [](std::uint32_t extent) { return extent > 1; });
  Dim3 grid = shape.grid;
  for (std::size_t axis = 0; axis < 3 && axes != 0; ++axis) {
    const std::uint32_t wide = axes == 1 ? shape.block_threads() : shape.block[axis];
    const std::uint32_t usual = std::max(blocks[axes], std::bit_floor(threads[axes] / wide));
    grid[axis] = std::min(grid[axis], std::max(2U, usual >> halvings));
  }
  return grid;
}

// Where the count ends in the last block along an axis, it ends as far into the new last block.
std::optional<std::uint64_t> lowered(std::uint64_t count, const Shape& shape, const Dim3& grid) {
  for (const std::uint64_t items : {1, 2, 4, 8, 16}) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::uint64_t threads = shape.block[axis];
      const std::uint64_t blocks = shape.grid[axis];
      // An item for each thread, each warp, each row of the block, or each block.
      for (const std::uint64_t each :
           {threads, threads / warp_size, std::uint64_t{shape.block[1]}, std::uint64_t{1}}) {
        const std::uint64_t step = items * each;
        if (grid[axis] < blocks && step != 0 && count >= (blocks - 1) * step && count <= blocks * step)
          return count - (blocks - grid[axis]) * step;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Shape Miniature::shape_for(Shape shape) const {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint64_t real = real_grid[axis];
    const std::uint64_t small = original.shape.grid[axis];
    const std::uint64_t blocks = shape.grid[axis];
    // A few blocks more are a test of the guard, which must not shrink to nothing.
    const std::uint64_t least = blocks > real ? small + std::min(blocks - real, small / 2) : 0;
    shape.grid[axis] = std::max(least, divide_up(blocks * small, real));
    // Nor may a few blocks less.
    if (blocks < real && shape.block == original.shape.block)
      shape.grid[axis] = std::min<std::uint64_t>(shape.grid[axis], small - 1);
  }
  return shape;
}

std::optional<Miniature> miniature_of(const Launch& original, const Launch& varied, std::size_t snapshot,
                                      bool strides_over_grid, int halvings) {
  if (original.cooperative || volume(original.cluster) > 1) return std::nullopt;
  Miniature small{original, varied, original.shape.grid};
  small.original.snapshots = {original.snapshots.at(snapshot)};
  small.varied.snapshots = {varied.snapshots.at(snapshot)};
  const Dim3& grid = small.original.shape.grid = small_grid(original.shape, halvings);
  small.varied.shape = small.shape_for(varied.shape);

  const std::vector<std::uint64_t> counts = counts_in(original.symbol, original.snapshots[snapshot]);
  std::map<std::uint64_t, std::uint64_t> lower;
  for (const std::uint64_t count : counts) {
    if (const auto less = lowered(count, original.shape, grid)) lower[count] = *less;
  }
  if (const std::uint64_t threads = small.original.shape.threads();
      lower.empty() && strides_over_grid && !counts.empty()) {
    // Enough for the loop to go round a few times, even where it takes vectors.
    constexpr std::uint64_t rounds = 8;
    const std::uint64_t most = std::ranges::max(counts);
    if (most > 2 * rounds * threads) lower[most] = rounds * threads + most % threads;
  }
  const std::map<int, std::uint64_t> theirs = integers_in(varied.symbol, varied.snapshots[snapshot]);
  for (const auto& [index, value] : integers_in(original.symbol, original.snapshots[snapshot])) {
    if (!lower.contains(value)) continue;
    if (!theirs.contains(index) || theirs.at(index) != value) return std::nullopt;
    for (Launch* launch : {&small.original, &small.varied}) {
      Argument& argument = launch->snapshots[0].arguments[index];
      std::memcpy(argument.data(), &lower.at(value), argument.size());
    }
  }
  small.has_lower_counts = !lower.empty();
  return small.has_lower_counts || grid != original.shape.grid ? std::optional(std::move(small))
                                                               : std::nullopt;
}

}  // namespace warpfit
