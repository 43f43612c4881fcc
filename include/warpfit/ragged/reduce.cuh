#pragma once

#include "crowds.cuh"
#include "join.cuh"
#include "tile_scan.cuh"

namespace warpfit {
namespace detail {

// An iterator's loads need registers to be in flight together, which the compiler spares unless it is told
// how few blocks will do. 0 leaves the choice to it.
template <class Block, class In>
inline constexpr int reduce_blocks = is_plain_memory<In> ? 0 : blocks_an_sm<Block>;

template <class Block, class Offsets, class In, class Store, class Op, class T>
__global__ __launch_bounds__(Block::threads,
                             reduce_blocks<Block, In>) void reduce_kernel(tiling<Offsets> cuts, mailbox mail,
                                                                          In in, Store store, Op op,
                                                                          T initial) {
  using scan_type = tile_scan<Block, T>;
  constexpr int size = scan_type::size;
  __shared__ scan_type scan;
  if (cuts.post_hints()) return;
  if (cuts.block() >= cuts.tiles)
    return visit_crowds<Block::threads>(cuts, cuts.block() - cuts.tiles,
                                        [&](int array) { store(array, initial); });
  block_tile<Block::threads, Offsets> tile(cuts, cuts.block());
  scan.load(tile, in);

  // The last two warps, the likeliest to have no other array, take those that cross the tile's edges.
  const int side = tile.warps - 1 - warp_index();
  const int crossing = side == 0 ? tile.first : tile.last;
  tile_span span{tile.index, tile.index};
  mail.open();
  if (side < 2 && tile.first + side <= tile.last) {
    const int begin = tile.place_of(cuts.offsets[crossing]);
    if (begin < 0 || (begin < size && tile.place_of(cuts.offsets[crossing + 1]) > size))
      span = span_of<size>(tile, crossing);
  }
  join parts(mail, cuts.tiles, tile.index, span);
  if (tile.begin < tile.end) scan.fold_arrays(op);
  if (span.from != span.to) {
    T part = scan.values[min(tile.place_of(cuts.offsets[crossing + 1]), size) - 1];
    if (parts.finish(part, op)) store(crossing, static_cast<T>(op(initial, part)));
  }

  tile.visit_arrays([&](int array, int begin, int end) {
    if (begin < 0 || end > size) return;
    store(array, begin == end ? initial : static_cast<T>(op(initial, scan.values[end - 1])));
  });
}

template <class Block, class Offsets, class Store, class Op, class T>
__global__ __launch_bounds__(Block::threads,
                             blocks_an_sm<Block>) void reduce_pieces_kernel(tiling<Offsets> cuts,
                                                                            mailbox mail, const T* in,
                                                                            Store store, Op op, T initial) {
  const array_piece piece =
      blockIdx.x < cuts.tiles ? piece_at(cuts, blockIdx.x) : whole_array(cuts, blockIdx.x - cuts.tiles);
  if (blockIdx.x < cuts.tiles) mail.open();
  if (piece.array < 0) return;
  running_fold<T> fold;
  scan_piece<Block>(piece, in, fold, op, nullptr);
  if (warp_index() != 0) return;
  T& part = fold.value.items[0];
  if (join(mail, cuts.tiles, blockIdx.x, piece.span).finish(part, op))
    store(piece.array, fold.exists ? static_cast<T>(op(initial, part)) : initial);
}

template <class T>
workspace::needs reduce_needs(int64_t tiles, int64_t hints) {
  return {join_entries(tiles), mailbox::words_for<T>(join_entries(tiles)), hints};
}

// Calls store(array, result) once for each array.
template <class Block, class Offsets, class In, class Store, class Op, class T>
void ragged_reduce(const ragged<Offsets>& arrays, In in, Store store, Op op, T initial,
                   const execution& where) {
  if (arrays.count == 0) return;
  if constexpr (can_use_pieces<In, T>) {
    if (suits_pieces(arrays)) {
      using block = tuning::piece_scan;
      tiling<Offsets> cuts(arrays, tuning::longest_piece);
      const workspace space(where, reduce_needs<T>(cuts.tiles, 0));
      return launch_tiles(reduce_pieces_kernel<block, Offsets, Store, Op, T>,
                          {cuts.tiles + cuts.count, block::threads}, cuts, space, where.stream, in, store, op,
                          initial);
    }
  }
  tiling<Offsets> cuts(arrays, tile_scan<Block, T>::size);
  const workspace space(where, reduce_needs<T>(cuts.tiles, cuts.hints_wanted()));
  launch_tiles(reduce_kernel<Block, Offsets, In, Store, Op, T>,
               {cuts.tiles + chunk_count(cuts.count), Block::threads}, cuts, space, where.stream, in, store,
               op, initial);
}

template <class Out>
struct store_result {
  template <class T>
  __device__ void operator()(int array, const T& result) {
    out[array] = result;
  }

  Out out;
};

}  // namespace detail

// out[array] = identity op first op ... op last, in the type of `out`. `op` is associative.
template <class Offsets, class In, class Out, class Op, class Identity>
void reduce(const ragged<Offsets>& arrays, In in, Out out, Op op, Identity identity, execution where = {}) {
  detail::ragged_reduce<tuning::ragged_reduce>(
      arrays, detail::unwrap(in), detail::store_result<decltype(detail::unwrap(out))>{detail::unwrap(out)},
      op, static_cast<detail::result_of<Out, Identity>>(identity), where);
}

}  // namespace warpfit
