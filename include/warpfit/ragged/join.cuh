// The second half of a reduction: arrays that span tiles, and the empty arrays of crowded tiles.
#pragma once

#include "tiling.cuh"

namespace warpfit::detail {

struct tile_note {
  int array;       // that ends in this tile
  int tiles_back;  // to where it began; 0 where no earlier array ends here
  bool is_crowded;
};

template <class T>
struct tile_results {
  tile_note* notes;
  T* heads;  // the part of the note's array
  T* tails;  // the part of the array that goes on
};

template <int Items, class T, class Op>
__device__ T fold_by_thread(const T* values, int count, Op& op) {
  // The loads come first, so that they are in flight together.
  pack<T, Items> own;
#pragma unroll
  for (int item = 0; item < Items; ++item) own.set(item, values[min(item, count - 1)]);
  T total = own.items[0];
#pragma unroll
  for (int item = 1; item < Items; ++item) {
    if (item < count) total = op(total, own.items[item]);
  }
  return total;
}

// The result is lane 0's.
template <int Items, class T, class Op>
__device__ T fold_by_warp(const T* values, int count, Op& op) {
  const auto fold_row = [&](int start) {
    const int own = min(start + lane_index() * Items, count - 1);
    return warp_fold(fold_by_thread<Items>(values + own, count - own, op), (count - start - 1) / Items + 1,
                     op);
  };
  T total = fold_row(0);
  for (int start = warp_size * Items; start < count; start += warp_size * Items)
    total = op(total, fold_row(start));
  return total;
}

// The result is thread 0's.
template <class Block, class T, class Op>
__device__ T fold_by_block(const T* values, int count, Op& op) {
  constexpr int warps = Block::threads / warp_size;
  __shared__ slots<T, warps> parts;
  const int share = (count - 1) / warps + 1;
  const int busy = (count - 1) / share + 1;
  if (const int start = warp_index() * share; warp_index() < busy) {
    const T part = fold_by_warp<Block::items>(values + start, min(share, count - start), op);
    if (lane_index() == 0) parts[warp_index()] = part;
  }
  __syncthreads();
  const T total = warp_fold(parts[min(lane_index(), busy - 1)], busy, op);
  __syncthreads();
  return total;
}

// A thread, a warp or the block folds an array's tails, as their number demands.
template <class Block, class T, class Out, class Op>
__device__ void join_arrays(int64_t tiles, const tile_results<T>& results, Out out, Op& op,
                            const T& initial) {
  constexpr int most_for_a_warp = 2 * warp_size * Block::items;
  __shared__ int long_count;
  __shared__ int long_ones[Block::threads / most_for_a_warp + 1];
  if (threadIdx.x == 0) long_count = 0;
  __syncthreads();
  const int64_t first = int64_t{blockIdx.x} * Block::threads;
  const int64_t tile = first + threadIdx.x;
  const auto finish = [&](int64_t last, const T& tails) {
    out[results.notes[last].array] =
        static_cast<T>(op(initial, static_cast<T>(op(tails, results.heads[last]))));
  };

  wait_for_previous_kernel();
  const int back = tile < tiles ? results.notes[tile].tiles_back : 0;
  if (back > most_for_a_warp) long_ones[atomicAdd(&long_count, 1)] = threadIdx.x;
  if (back > 0 && back <= Block::items)
    finish(tile, fold_by_thread<Block::items>(results.tails + tile - back, back, op));
  for (unsigned lanes = __ballot_sync(all_lanes, back > Block::items && back <= most_for_a_warp); lanes != 0;
       lanes &= lanes - 1) {
    const int64_t last = tile - lane_index() + __ffs(lanes) - 1;
    const int count = results.notes[last].tiles_back;
    const T tails = fold_by_warp<Block::items>(results.tails + last - count, count, op);
    if (lane_index() == 0) finish(last, tails);
  }
  __syncthreads();
  for (int index = 0; index < long_count; ++index) {
    const int64_t last = first + long_ones[index];
    const int count = results.notes[last].tiles_back;
    const T tails = fold_by_block<Block>(results.tails + last - count, count, op);
    if (threadIdx.x == 0) finish(last, tails);
  }
}

// A crowded tile has more arrays than a chunk, so it holds an end of every chunk that it shares arrays with.
template <class Offsets, class T, class Out>
__device__ void fill_empty_arrays(const tiling<Offsets>& cuts, int chunk, const tile_note* notes, Out out,
                                  const T& initial) {
  const int begin = chunk * tuning::crowd;
  const int end = min(cuts.count, begin + tuning::crowd);
  const auto tile_of = [&](int array) {
    return min(max(cuts.offset(array + 1) - cuts.origin() - 1, int64_t{0}) / cuts.size, cuts.tiles - 1);
  };
  const int64_t tiles[] = {tile_of(begin), tile_of(end - 1)};
  wait_for_previous_kernel();
  if (!notes[tiles[0]].is_crowded && !notes[tiles[1]].is_crowded) return;
#pragma unroll 4
  for (int array = begin + threadIdx.x; array < end; array += blockDim.x) {
    if (cuts.offset(array) == cuts.offset(array + 1)) out[array] = initial;
  }
}

template <class Block, class Offsets, class T, class Out, class Op>
__global__ __launch_bounds__(Block::threads) void join_kernel(tiling<Offsets> cuts, tile_results<T> results,
                                                              Out out, Op op, T initial) {
  if (const int64_t chunk = blockIdx.x - divide_up(cuts.tiles, Block::threads); chunk >= 0) {
    fill_empty_arrays(cuts, static_cast<int>(chunk), results.notes, out, initial);
  } else {
    join_arrays<Block>(cuts.tiles, results, out, op, initial);
  }
}

template <class Offsets, class T, class Out, class Op>
void join(const tiling<Offsets>& cuts, const tile_results<T>& results, Out out, Op op, T initial,
          cudaStream_t stream) {
  using block = tuning::ragged_join;
  const int64_t chunks = cuts.count > tuning::crowd ? divide_up(cuts.count, tuning::crowd) : 0;
  if (cuts.tiles == 1 && chunks == 0) return;
  launch(join_kernel<block, Offsets, T, Out, Op>,
         {divide_up(cuts.tiles, block::threads) + chunks, block::threads, true}, stream, cuts, results, out,
         op, initial);
}

}  // namespace warpfit::detail
