#pragma once

#include "look_back.cuh"
#include "pieces.cuh"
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
  if (cuts.post_hints()) return;
  auto tile = tile_by_ticket<Block::threads>(cuts, mail, in);
  scan.load(tile, in);
  if (tile.begin >= tile.end) return;
  scan.template scan_threads<false>(op);

  // Only the first warp publishes, so the others may pass any value for the tail.
  const auto tail = scan.open_after(warp_index() == 0 ? Block::threads - 1 : 0, op);
  const look_back<T> chain(mail, cuts.tiles, tile.index, tail.value);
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

template <class Block, class T, class Offsets, class Out, class Op, class Initial>
__global__ __launch_bounds__(Block::threads,
                             blocks_an_sm<Block>) void scan_pieces_kernel(tiling<Offsets> cuts, mailbox mail,
                                                                          const T* in, Out out, Op op,
                                                                          Initial initial) {
  const bool is_cut = blockIdx.x < cuts.tiles;
  const unsigned cut = is_cut ? mail.take_ticket(cuts.tiles) : 0;
  const array_piece piece = is_cut ? piece_at(cuts, cut) : whole_array(cuts, blockIdx.x - cuts.tiles);
  if (piece.array < 0) return;
  running_fold<T> carry;
  if constexpr (!std::is_same_v<Initial, inclusive>) carry.set(initial);
  if (is_cut) {
    running_fold<T> own;
    scan_piece<Block>(piece, in, own, op, nullptr);
    const look_back<T> chain(mail, cuts.tiles, cut, own.value.items[0]);
    const T earlier = chain.template carry<Block::threads>(piece.span.from, false, op);
    if (cut != piece.span.from) carry.set(carry.then(earlier, op));
  }
  scan_piece<Block>(piece, in, carry, op, [&](int64_t start, const running_fold<T>& before, const auto& own) {
    constexpr int length = std::extent_v<decltype(own.items)>;
    run<length>::at(start, 0, 0, length).template store<false>(out, [&](int index) {
      if constexpr (std::is_same_v<Initial, inclusive>) {
        return before.then(own.items[index], op);
      } else {
        return index == 0 ? before.value.items[0] : before.then(own.items[max(index - 1, 0)], op);
      }
    });
  });
}

template <class Block, class T, class Offsets, class In, class Out, class Op, class Initial>
void ragged_scan(const ragged<Offsets>& arrays, In in, Out out, Op op, Initial initial,
                 const execution& where) {
  if (arrays.count == 0) return;
  if constexpr (can_use_pieces<In, T> && !is_separate<Out>) {
    if (suits_pieces(arrays)) {
      using block = tuning::piece_scan;
      tiling<Offsets> cuts(arrays, tuning::longest_piece);
      const workspace space(where, look_back<T>::needs(cuts.tiles, 0));
      return launch_tiles(scan_pieces_kernel<block, T, Offsets, Out, Op, Initial>,
                          {cuts.tiles + cuts.count, block::threads}, cuts, space, where.stream, in, out, op,
                          initial);
    }
  }
  tiling<Offsets> cuts(arrays, tile_scan<Block, T>::size);
  const workspace space(where, look_back<T>::needs(cuts.tiles, cuts.hints_wanted()));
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
