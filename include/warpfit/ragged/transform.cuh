#pragma once

#include "../transform.cuh"
#include "for_each.cuh"

namespace warpfit {
namespace detail {

// The transform of one element, for where whole packs cannot be moved.
template <class Inputs, class Out, class Op>
struct transform_element {
  template <class Index>
  __device__ void operator()(int array, Index rank, Index index, int = 0) {
    element_of(out, array, rank, index) = cuda::std::apply(
        [&](const auto&... each) {
          return op(array, rank,
                    static_cast<typename data_traits<std::decay_t<decltype(each)>>::value_type>(
                        element_of(each, array, rank, index))...);
        },
        in);
  }

  Inputs in;
  Out out;
  Op op;
};

template <bool Suits, int Rows, class Tile, class Job, class StripAt>
__device__ void transform_tile(Tile& tile, Job& job, StripAt strip_at) {
  using strip_type = decltype(strip_at(0));
  using index_type = typename Tile::index_type;
  constexpr int length = strip_type::length;
  const typename strip_type::each_input each;
  typename strip_type::values values[Rows];
#pragma unroll
  for (int row = 0; row < Rows; ++row) strip_at(row).template load<Suits>(values[row], each);

  constexpr int size = Tile::threads * Rows * length;
  owners<Tile::threads, size> map(size);
  tile.find_arrays();
  if (tile.is_crowded()) return visit_elements_by_search(tile, job);
  const auto store_row = [&](int row, auto array_of) {
    const strip_type here = strip_at(row);
    const auto make = [&](int item, const auto&... elements) {
      const auto rank = static_cast<index_type>(here.where.start + item - tile.cuts.offset(array_of(item)));
      return job.op(array_of(item), rank, elements...);
    };
    here.template store<Suits>(values[row], make, each);
  };
  // Within one array, what the operation looks up by array is loaded once.
  if (Suits && tile.first == tile.last) {
#pragma unroll
    for (int row = 0; row < Rows; ++row) store_row(row, [&](int) { return tile.first; });
    return;
  }
  map.mark_arrays(tile);
#pragma unroll
  for (int row = 0; row < Rows; ++row) {
    int arrays[length];
    map.next_row(static_cast<int>(strip_at(row).where.start - tile.start), arrays);
    store_row(row, [&](int item) { return arrays[item]; });
  }
}

template <class Block, class Offsets, class Inputs, class Out, class Op>
__global__ __launch_bounds__(Block::threads) void ragged_transform_kernel(
    tiling<Offsets> cuts, mailbox, transform_element<Inputs, Out, Op> job) {
  using strip_type = strip<Inputs, Out>;
  constexpr int rows = strips_a_thread<Block, strip_type>;
  if (cuts.post_hints()) return;
  block_tile<Block::threads, Offsets> tile(cuts, cuts.block());
  const auto strip_at = [&](int row) {
    const int place = ((warp_index() * rows + row) * warp_size + lane_index()) * strip_type::length;
    return strip_type{job.in, job.out, {tile.start + place, tile.start + tile.begin, tile.start + tile.end}};
  };
  // Every pack of a tile is aligned as the first is, so the whole block takes one branch.
  if (tile.is_whole() && strip_at(0).suits(typename strip_type::each_input())) {
    transform_tile<true, rows>(tile, job, strip_at);
  } else {
    transform_tile<false, rows>(tile, job, strip_at);
  }
}

template <class Block, class Offsets, class... Ins, class Out, class Op>
void ragged_transform(const ragged<Offsets>& arrays, cuda::std::tuple<Ins...> in, Out out, Op op,
                      const execution& where) {
  using inputs_type = cuda::std::tuple<Ins...>;
  const transform_element<inputs_type, Out, Op> job{in, out, op};
  if constexpr ((is_separate<Out> || ... || is_separate<Ins>)) {
    for_each(arrays, job, where);
  } else if (arrays.count != 0) {
    using strip_type = strip<inputs_type, Out>;
    tiling<Offsets> cuts(arrays, Block::threads * strips_a_thread<Block, strip_type> * strip_type::length);
    const workspace space(where, {0, 0, cuts.hints_wanted()});
    launch_tiles(ragged_transform_kernel<Block, Offsets, inputs_type, Out, Op>, {cuts.tiles, Block::threads},
                 cuts, space, where.stream, job);
  }
}

}  // namespace detail

// out[index] = op(array, rank, in[index]), with a further argument for each further input.
template <class Offsets, class In, class Out, class Op, std::enable_if_t<!std::is_integral_v<Out>, int> = 0>
void transform(const ragged<Offsets>& arrays, In in, Out out, Op op, execution where = {}) {
  detail::ragged_transform<tuning::ragged_transform>(arrays, detail::input_tuple(in), detail::unwrap(out), op,
                                                     where);
}

}  // namespace warpfit
