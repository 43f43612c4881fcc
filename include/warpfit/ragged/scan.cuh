#pragma once

#include "look_back.cuh"
#include "tile_scan.cuh"

namespace warpfit {
namespace detail {

// Stands where an exclusive scan has its initial value.
struct inclusive {};

template <class Block, class T, class Offsets, class In, class Out, class Op, class Initial>
__global__ __launch_bounds__(Block::threads) void scan_kernel(tiling<Offsets> cuts, mailbox mail, In in,
                                                              Out out, Op op, Initial initial) {
  using scan_type = tile_scan<Block, T>;
  __shared__ scan_type scan;
  auto tile = tile_by_ticket<Block::threads>(cuts, mail, in);
  scan.load(tile, in);
  if (tile.begin >= tile.end) return;
  scan.template scan_threads<false>(op);

  // Only the first warp publishes, so the others may pass any value for the tail.
  const auto tail = scan.open_after(warp_index() == 0 ? Block::threads - 1 : 0, op);
  const look_back<T> chain(mail, tile.index, tail.value);
  const auto before = scan.open_after(max(threadIdx.x, 1U) - 1, op);
  const int64_t back = divide_up(tile.start - cuts.offset(tile.first), scan_type::size);
  T running =
      chain.template carry<Block::threads>(tile.index - static_cast<unsigned>(back), tail.began_here, op);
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

template <class Block, class T, class Offsets, class In, class Out, class Op, class Initial>
void ragged_scan(const ragged<Offsets>& arrays, In in, Out out, Op op, Initial initial,
                 const execution& where) {
  if (arrays.count == 0) return;
  tiling<Offsets> cuts(arrays, tile_scan<Block, T>::size);
  const workspace space(where, look_back<T>::needs(cuts.tiles, cuts.entries_wanted()));
  launch_tiles(scan_kernel<Block, T, Offsets, In, Out, Op, Initial>, {cuts.tiles, Block::threads}, cuts,
               space, where.stream, in, out, op, initial);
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
