#pragma once

#include "owners.cuh"

namespace warpfit {
namespace detail {

template <class Block, class Offsets, class Function>
__global__ __launch_bounds__(Block::threads) void ragged_for_each_kernel(tiling<Offsets> cuts, mailbox,
                                                                         Function function) {
  if (cuts.post_hints()) return;
  block_tile<Block::threads, Offsets> tile(cuts, cuts.block());
  owners<Block::threads, Block::threads * Block::items> map(cuts.size);
  tile.find_arrays();
  constexpr int batch = 4;
  visit_elements<batch>(tile, map,
                        [&](int array, auto rank, auto index, int) { function(array, rank, index); });
}

template <class Block, class Offsets, class Function>
void ragged_for_each(const ragged<Offsets>& arrays, Function function, const execution& where) {
  if (arrays.count == 0) return;
  const auto kernel = ragged_for_each_kernel<Block, Offsets, Function>;
  // A thread's calls run one after another, so it gets several only once the GPU is full.
  const int items = clamp(divide_up(arrays.total + granule, fit_of(kernel, Block::threads).resident_threads),
                          1, Block::items);
  tiling<Offsets> cuts(arrays, items * Block::threads);
  const workspace space(where, {0, 0, cuts.hints_wanted()});
  launch_tiles(kernel, {cuts.tiles, Block::threads}, cuts, space, where.stream, function);
}

}  // namespace detail

// Calls function(array, rank, index) once for each element: index is offsets[array] + rank.
template <class Offsets, class Function>
void for_each(const ragged<Offsets>& arrays, Function function, execution where = {}) {
  detail::ragged_for_each<tuning::ragged_for_each>(arrays, function, where);
}

}  // namespace warpfit
