#pragma once

#include "staged_tile.cuh"

namespace warpfit::detail {

// The part that reductions and scans share: a scan of one tile that starts anew at the head of each array.
// It lies in shared memory, and its cost does not depend on the arrays' lengths.
template <class Block, class T>
struct tile_scan : staged_tile<Block, T> {
  using staged = staged_tile<Block, T>;
  using staged::items;
  using staged::length;
  using staged::threads;

  // Is a barrier.
  template <class Tile, class In>
  __device__ void load(Tile& tile, In in) {
    heads_[threadIdx.x] = 0;
    this->begin_load(tile, in);
    tile.visit_arrays([&](int, int begin, int end) {
      const auto place = static_cast<unsigned>(begin);
      if (place < staged::size && begin < end) atomicOr(&heads_[place / items], 1U << place % items);
    });
    this->finish_load();
  }

  // Calls step(item, is a head, element) on this thread's elements in order. `Rewrites` keeps what it
  // changes.
  template <bool Rewrites, class Step>
  __device__ void walk(Step step) {
    const unsigned heads = heads_[threadIdx.x];
#pragma unroll
    for (int item = 0; item < items; item += length) {
      typename staged::pack_type own;
      own.read(&this->values[threadIdx.x * items + item]);
#pragma unroll
      for (int index = 0; index < length; ++index)
        step(item + index, (heads >> (item + index) & 1) != 0, own.items[index]);
      if (Rewrites) own.write(&this->values[threadIdx.x * items + item]);
    }
  }

  // With `Rewrites`, each element becomes the fold of its array so far within its thread. Is a barrier.
  template <bool Rewrites, class Op>
  __device__ void scan_threads(Op& op) {
    pack<T, 1> running;
    walk<Rewrites>([&](int item, bool is_head, T& element) {
      if (item != 0 && !is_head) element = op(running.items[0], element);
      running.set(0, element);
    });
    const unsigned lanes = __ballot_sync(all_lanes, heads_[threadIdx.x] != 0);
    within_warp_[threadIdx.x] = warp_scan(running.items[0], lanes, op);
    if (lane_index() == 0) lanes_with_heads_[warp_index()] = lanes;
    __syncthreads();
  }

  // The array that a thread's last element belongs to, folded up to there.
  struct open_array {
    T value;
    bool began_here;
  };

  template <class Op>
  __device__ open_array open_after(unsigned thread, Op& op) {
    int warp = thread / warp_size;
    open_array open{within_warp_[thread], (lanes_with_heads_[warp] & lanes_up_to(thread % warp_size)) != 0};
    for (; warp > 0 && !open.began_here; --warp) {
      open.value = op(within_warp_[warp * warp_size - 1], open.value);
      open.began_here = lanes_with_heads_[warp - 1] != 0;
    }
    return open;
  }

 private:
  unsigned heads_[threads];
  unsigned lanes_with_heads_[threads / warp_size];
  slots<T, threads> within_warp_;
};

}  // namespace warpfit::detail
