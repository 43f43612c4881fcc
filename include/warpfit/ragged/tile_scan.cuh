#pragma once

#include "../detail/thread_scan.cuh"
#include "heads.cuh"
#include "staged_tile.cuh"

namespace warpfit::detail {

// The part that reductions and scans share: a scan of one tile that starts anew at the head of each array.
// It lies in shared memory, and its cost does not depend on the arrays' lengths.
template <class Block, class T>
struct tile_scan : staged_tile<Block, T>, thread_scan<Block::threads, T> {
  using staged = staged_tile<Block, T>;
  using staged::items;
  using staged::length;
  using staged::threads;

  // Is a barrier.
  template <class Tile, class In>
  __device__ void load(Tile& tile, In in) {
    heads_.clear();
    this->begin_load(tile, in);
    heads_.mark(tile);
    finish_load_rows();
  }

  // Calls step(item, is a head, element) on this thread's elements in order. `Rewrites` keeps what it
  // changes.
  template <bool Rewrites, class Step>
  __device__ void walk(Step step) {
    const unsigned heads = heads_.own();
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
    this->scan(running.items[0], heads_.own() != 0, op);
  }

  // The last element of each array in the tile becomes the fold of its part there. Is a barrier.
  template <class Op>
  __device__ void fold_arrays(Op& op) {
    scan_threads<true>(op);
    if (const unsigned ends = heads_.own_ends(); ends != 0 && threadIdx.x > 0 && (heads_.own() & 1) == 0) {
      T& last = this->values[threadIdx.x * items + __ffs(ends) - 1];
      last = op(this->open_after(threadIdx.x - 1, op).value, last);
    }
    __syncthreads();
  }

 private:
  head_flags<threads, items> heads_;
};

}  // namespace warpfit::detail
