#pragma once

#include "look_back.cuh"
#include "tile_scan.cuh"

namespace warpfit {
namespace detail {

// Stands where an exclusive scan has its initial value.
struct inclusive {};

template <class Block, class T, class Offsets, class In, class Out, class Op, class Initial>
__global__ __launch_bounds__(Block::threads) void scan_kernel(tiling<Offsets> cuts, In in, Out out, Op op,
                                                              Initial initial, look_back<T> chain) {
  using scan_type = tile_scan<Block, T>;
  __shared__ scan_type scan;
  __shared__ slots<T, 1> entering;
  block_tile<Block::threads, Offsets> tile(cuts);
  scan.load(tile, in);
  if (tile.begin >= tile.end) return;
  scan.template scan_threads<false>(op);

  if (warp_index() == 0) {
    const auto tail = scan.open_after(Block::threads - 1, op);
    const int64_t back = divide_up(tile.start - cuts.offset(tile.first), scan_type::size);
    const T carry = chain.exchange(tail.value, tail.began_here, blockIdx.x - static_cast<unsigned>(back), op);
    if (threadIdx.x == 0) entering[0] = carry;
  }
  const auto before = scan.open_after(max(threadIdx.x, 1U) - 1, op);
  __syncthreads();

  T running = entering[0];
  if (threadIdx.x > 0) running = before.began_here ? before.value : static_cast<T>(op(running, before.value));
  scan.template walk<true>([&](int, bool is_head, T& element) {
    const T previous = running;
    running = is_head ? element : static_cast<T>(op(running, element));
    if constexpr (std::is_same_v<Initial, inclusive>) {
      element = running;
    } else {
      element = is_head ? initial : static_cast<T>(op(initial, previous));
    }
  });
  scan.store(tile, out);
}

template <class T>
std::size_t scan_room(int64_t tiles, int64_t entries) {
  return scratch::room_for<int>(entries) + scratch::room_for<std::uint64_t>(look_back<T>::words_for(tiles));
}

template <class Block, class T, class Offsets, class In, class Out, class Op, class Initial>
void ragged_scan(const ragged<Offsets>& arrays, In in, Out out, Op op, Initial initial,
                 const execution& where) {
  if (arrays.count == 0 || arrays.total == 0) return;
  tiling<Offsets> cuts(arrays, tile_scan<Block, T>::size);
  scratch memory(where, scan_room<T>(cuts.tiles, cuts.entries_wanted()));
  const int64_t words = look_back<T>::words_for(cuts.tiles);
  auto* const table = memory.take<std::uint64_t>(words);
  const bool prepared = prepare(cuts, memory.take<int>(cuts.entries_wanted()), where.stream, table, words);
  launch(scan_kernel<Block, T, Offsets, In, Out, Op, Initial>, {cuts.tiles, Block::threads, prepared},
         where.stream, cuts, in, out, op, initial, look_back<T>(table, cuts.tiles));
}

}  // namespace detail

// Each element becomes the fold of its array up to and including itself. `out` may be `in`.
template <class Offsets, class In, class Out, class Op>
void inclusive_scan(const ragged<Offsets>& arrays, In in, Out out, Op op, execution where = {}) {
  using result = detail::result_of<Out, typename detail::data_traits<In>::value_type>;
  detail::ragged_scan<tuning::ragged_scan, result>(arrays, detail::unwrap(in), detail::unwrap(out), op,
                                                   detail::inclusive(), where);
}

// Each element becomes the fold of `identity` and the elements before it in its array. `out` may be `in`.
template <class Offsets, class In, class Out, class Op, class Identity>
void exclusive_scan(const ragged<Offsets>& arrays, In in, Out out, Op op, Identity identity,
                    execution where = {}) {
  using result = detail::result_of<Out, Identity>;
  detail::ragged_scan<tuning::ragged_scan, result>(arrays, detail::unwrap(in), detail::unwrap(out), op,
                                                   static_cast<result>(identity), where);
}

}  // namespace warpfit
