#pragma once

#include "heads.cuh"
#include "join.cuh"
#include "overhang.cuh"
#include "rows.cuh"
#include "thread_folds.cuh"

namespace warpfit {
namespace detail {

template <class Block, class Value, class T>
struct fused_shape {
  static_assert(sizeof(Value) <= 16 && sizeof(T) <= 32,
                "reduce_transform takes elements of up to 16 bytes, and results of up to 32");
  static constexpr int length = 4;
  static constexpr int items =
      length * clamp(Block::items * 8 / std::max(sizeof(T), 2 * sizeof(Value)), 1, Block::items);
  static constexpr int capacity = Block::threads * items;
  static constexpr int size = Block::tile_threads * items;
  static constexpr int threads = Block::threads;
  // Larger results need more registers.
  static constexpr int blocks = sizeof(T) <= 8 ? Block::blocks : (Block::blocks + 1) / 2;
  static_assert(size % granule == 0);
};

// Beside the joins, the mailbox holds for each tile its long parts, and the result of the long array that
// begins in it.
template <class T>
struct fused_mail {
  static workspace::needs needs(int64_t tiles, int64_t hints) {
    return {join_entries(tiles),
            mailbox::words_for<long_parts>(tiles) + mailbox::words_for<T>(tiles + join_entries(tiles)),
            hints};
  }

  __device__ fused_mail(const mailbox& mail, int64_t tiles)
      : parts(mail),
        results(parts.after(mailbox::words_for<long_parts>(tiles))),
        joins(results.after(mailbox::words_for<T>(tiles))) {}

  mailbox parts;
  mailbox results;
  mailbox joins;
};

template <class Block, class Offsets, class In, class Out, class Op, class T, class Map>
__global__ __launch_bounds__(
    Block::threads, blocks_an_sm<fused_shape<Block, value_of<In>, T>>) void fused_kernel(tiling<Offsets> cuts,
                                                                                         mailbox mail, In in,
                                                                                         Out out, Op op,
                                                                                         T initial, Map map) {
  using Value = value_of<In>;
  using shape = fused_shape<Block, Value, T>;
  constexpr int items = shape::items;
  __shared__ slots<Value, shape::capacity, line_bytes> values;
  __shared__ head_flags<Block::threads, items> heads;
  let_next_kernel_start();
  if (cuts.post_hints()) return;
  block_tile<Block::threads, Offsets> tile(cuts, cuts.block());
  // Which elements are this block's depends on the arrays, so until they are found only L2 can be filled.
  tile.prefetch_elements(in);
  heads.clear();
  tile.reach = shape::capacity;
  tile.find_ends();
  tile.prefetch_offsets();
  const fused_mail<T> boxes(mail, cuts.tiles);
  mail.open();
  if (tile.begin >= tile.end) {
    if (threadIdx.x == 0) boxes.parts.post(tile.index, long_parts{0, 0, shape::size});
    return;
  }
  const overhang<shape::size, shape::capacity> share(tile);
  if (threadIdx.x == 0) {
    long_parts parts = share.parts;
    if (parts.head_end > 0) parts.head_from = span_of<shape::size>(tile, tile.first).from;
    boxes.parts.post(tile.index, parts);
  }
  if (share.begin >= share.end) return;
  const int warp_first = warp_index() * warp_size * items;
  const bool is_busy = warp_first < share.end;
  // Places that are not this block's may be changing.
  if (is_busy) begin_load_rows<items>(in, tile.start, share.begin, share.end, &values[0]);
  heads.mark(tile);
  if (threadIdx.x == 0) heads.set(share.end);
  finish_load_rows();

  const int first = threadIdx.x * items;
  const thread_folds<Block::threads, items, shape::length, Value, T, Op> folds(&values[first], heads.own(),
                                                                               is_busy, op, initial);
  if (!is_busy) return;

  if (warp_first < share.whole_end() && warp_first + warp_size * items > share.whole_begin()) {
    // Results of the elements' own type go back through shared memory, so that warps write whole lines.
    constexpr bool is_staged = std::is_same_v<Out, Value*>;
    folds.visit([&](int item, auto& own, const auto& results) {
      const auto mapped = [&](int index) { return map(own.items[index], results.items[index]); };
      if constexpr (is_staged) {
#pragma unroll
        for (int index = 0; index < shape::length; ++index) own.set(index, mapped(index));
        own.write(&values[first + item]);
      } else {
        run<shape::length>::at(tile.start, first + item, share.whole_begin(), share.whole_end())
            .template store<false>(out, mapped);
      }
    });
    if constexpr (is_staged) {
      __syncwarp();
      store_rows<shape::length, items>(&values[0], tile.start, share.whole_begin(), share.whole_end(), out);
    }
  }

  const auto join_part = [&](T part, int lane, int array) {
    const tile_span span = span_of<shape::size>(tile, array);
    part = shuffle(part, [=](unsigned word) { return __shfl_sync(all_lanes, word, lane); });
    if (join(boxes.joins, cuts.tiles, tile.index, span).finish(part, op)) boxes.results.post(span.from, part);
  };
  if (share.parts.head_end > 0 && warp_index() == 0) join_part(folds.first_result(), 0, tile.first);
  if (share.parts.tail_begin < shape::size && warp_index() == Block::tile_threads / warp_size - 1)
    join_part(folds.last_result(), warp_size - 1, tile.last);
}

// Reads the long arrays a second time. The last tiles come first, as L2 may still hold them.
template <class Block, class T, class Offsets, class In, class Out, class Map>
__global__ __launch_bounds__(
    Block::tile_threads, blocks_an_sm<typename Block::rereading>) void map_long_kernel(tiling<Offsets> cuts,
                                                                                       mailbox mail, In in,
                                                                                       Out out, Map map) {
  using shape = fused_shape<Block, value_of<In>, T>;
  constexpr int rows = shape::items / shape::length;
  wait_for_previous_kernel();
  const fused_mail<T> boxes(mail, cuts.tiles);
  const auto tile_at = [&](int turn) { return cuts.tiles - 1 - blockIdx.x - int64_t{turn} * gridDim.x; };
  long_parts own{0, 0, shape::size};
  if (tile_at(lane_index()) >= 0) boxes.parts.await(tile_at(lane_index()), own);

  for (unsigned turns = __ballot_sync(all_lanes, own.head_end > 0 || own.tail_begin < shape::size);
       turns != 0; turns &= turns - 1) {
    const int turn = __ffs(turns) - 1;
    const long_parts parts = shuffle(own, [=](unsigned word) { return __shfl_sync(all_lanes, word, turn); });
    const int64_t start = cuts.origin() + tile_at(turn) * shape::size;
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const int begin = side == 0 ? 0 : parts.tail_begin;
      const int end = side == 0 ? parts.head_end : shape::size;
      if (begin == end) continue;
      const auto run_at = [&](int row) {
        return run<shape::length>::at(start, (row * Block::tile_threads + threadIdx.x) * shape::length, begin,
                                      end);
      };
      pack<value_of<In>, shape::length> values[rows];
#pragma unroll
      for (int row = 0; row < rows; ++row) run_at(row).template load<false>(in, values[row]);
      pack<T, 1> result{};
      boxes.results.await(side == 0 ? parts.head_from : tile_at(turn), result.items[0]);
#pragma unroll
      for (int row = 0; row < rows; ++row)
        run_at(row).template store<false>(
            out, [&](int index) { return map(values[row].items[index], result.items[0]); });
    }
  }
}

template <class Block, class Offsets, class In, class Out, class Op, class T, class Map>
void ragged_reduce_transform(const ragged<Offsets>& arrays, In in, Out out, Op op, T initial, Map map,
                             const execution& where) {
  static_assert(!is_separate<In> && !is_separate<Out>, "reduce_transform takes arrays that lie end to end");
  using shape = fused_shape<Block, value_of<In>, T>;
  if (arrays.count == 0) return;
  tiling<Offsets> cuts(arrays, shape::size);
  const workspace space(where, fused_mail<T>::needs(cuts.tiles, cuts.hints_wanted()));
  launch_tiles(fused_kernel<Block, Offsets, In, Out, Op, T, Map>, {cuts.tiles, Block::threads}, cuts, space,
               where.stream, in, out, op, initial, map);
  if (arrays.total <= shape::capacity - shape::size) return;
  // Most often there is nothing to do, which few blocks find out sooner.
  const auto kernel = map_long_kernel<Block, T, Offsets, In, Out, Map>;
  const int resident = fit_of(kernel, Block::tile_threads).resident_threads / Block::tile_threads;
  const int turns = clamp(cuts.tiles / (2 * resident), 1, warp_size);
  launch(kernel, {divide_up(cuts.tiles, turns), Block::tile_threads, true}, where.stream, cuts, space.mail,
         in, out, map);
}

}  // namespace detail

// out[index] = map(in[index], the result of its array), where the result is identity op first op ... op last
// in the type of `identity`. `out` may be `in`.
template <class Offsets, class In, class Out, class Op, class T, class Map>
void reduce_transform(const ragged<Offsets>& arrays, In in, Out out, Op op, T identity, Map map,
                      execution where = {}) {
  detail::ragged_reduce_transform<tuning::reduce_transform>(arrays, detail::unwrap(in), detail::unwrap(out),
                                                            op, identity, map, where);
}

}  // namespace warpfit
