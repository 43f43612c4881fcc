#pragma once

#include "join.cuh"
#include "tile_scan.cuh"

namespace warpfit {
namespace detail {

template <class Block, class Offsets, class In, class Out, class Op, class T>
__global__ __launch_bounds__(Block::threads) void reduce_kernel(tiling<Offsets> cuts, In in, Out out, Op op,
                                                                T initial, tile_results<T> results) {
  using scan_type = tile_scan<Block, T>;
  __shared__ scan_type scan;
  let_next_kernel_start();
  block_tile<Block::threads, Offsets> tile(cuts);
  scan.load(tile, in);
  if (tile.begin < tile.end) scan.template scan_threads<true>(op);

  tile.visit_arrays([&](int array, int begin, int end) {
    if (begin == end) out[array] = initial;
    if (begin == end || end <= 0 || end > scan_type::size) return;
    const int thread = static_cast<unsigned>(end - 1) / scan_type::items;
    T value = scan.values[end - 1];
    if (thread > 0 && begin < thread * scan_type::items)
      value = op(scan.open_after(thread - 1, op).value, value);
    if (begin < 0) {
      results.heads[blockIdx.x] = value;
    } else {
      out[array] = static_cast<T>(op(initial, value));
    }
  });

  // The last warp is the likeliest to have had no array.
  if (threadIdx.x != Block::threads - 1) return;
  if (tile.end == scan_type::size) results.tails[blockIdx.x] = scan.open_after(threadIdx.x, op).value;
  tile_note note{tile.first, 0, tile.is_crowded()};
  if (tile.first <= tile.last && cuts.offset(tile.first + 1) <= tile.start + scan_type::size)
    note.tiles_back = static_cast<int>(divide_up(tile.start - cuts.offset(tile.first), scan_type::size));
  results.notes[blockIdx.x] = note;
}

template <class T>
std::size_t reduce_room(int64_t tiles, int64_t entries) {
  return scratch::room_for<int>(entries) + scratch::room_for<tile_note>(tiles) +
         2 * scratch::room_for<T>(tiles);
}

template <class Block, class Offsets, class In, class Out, class Op, class T>
void ragged_reduce(const ragged<Offsets>& arrays, In in, Out out, Op op, T initial, const execution& where) {
  if (arrays.count == 0) return;
  tiling<Offsets> cuts(arrays, tile_scan<Block, T>::size);
  scratch memory(where, reduce_room<T>(cuts.tiles, cuts.entries_wanted()));
  const tile_results<T> results{memory.take<tile_note>(cuts.tiles), memory.take<T>(cuts.tiles),
                                memory.take<T>(cuts.tiles)};
  const bool prepared = prepare(cuts, memory.take<int>(cuts.entries_wanted()), where.stream);
  launch(reduce_kernel<Block, Offsets, In, Out, Op, T>, {cuts.tiles, Block::threads, prepared}, where.stream,
         cuts, in, out, op, initial, results);
  join(cuts, results, out, op, initial, where.stream);
}

}  // namespace detail

// out[array] = identity op first op ... op last, in the type of `out`. `op` is associative.
template <class Offsets, class In, class Out, class Op, class Identity>
void reduce(const ragged<Offsets>& arrays, In in, Out out, Op op, Identity identity, execution where = {}) {
  detail::ragged_reduce<tuning::ragged_reduce>(arrays, detail::unwrap(in), detail::unwrap(out), op,
                                               static_cast<detail::result_of<Out, Identity>>(identity),
                                               where);
}

}  // namespace warpfit
