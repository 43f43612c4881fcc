#pragma once

#include "warp.cuh"

namespace warpfit::detail {

// A scan of one value a thread, which starts anew at each thread that has a head. It lies in shared memory.
template <int Threads, class T>
class thread_scan {
 public:
  // Is a barrier.
  template <class Op>
  __device__ void scan(const T& value, bool has_head, Op& op) {
    const unsigned lanes = __ballot_sync(all_lanes, has_head);
    within_warp_[threadIdx.x] = warp_scan(value, lanes, op);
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

  // `Threads` where there is none.
  __device__ int next_with_head(unsigned thread) const {
    int warp = thread / warp_size;
    unsigned lanes = lanes_with_heads_[warp] & ~lanes_up_to(thread % warp_size);
    while (lanes == 0 && ++warp < Threads / warp_size) lanes = lanes_with_heads_[warp];
    return lanes == 0 ? Threads : warp * warp_size + __ffs(lanes) - 1;
  }

 private:
  unsigned lanes_with_heads_[Threads / warp_size];
  slots<T, Threads> within_warp_;
};

template <class T>
struct prefix {
  T before;
  T total;
};

// The sums over the threads before this one, and over all. Is a barrier, and another must precede the next
// call.
template <int Threads, class T>
__device__ prefix<T> prefix_sum(T value) {
  __shared__ T warp_totals[Threads / warp_size];
  auto add = [](T a, T b) { return a + b; };
  const T within_warp = warp_scan(value, 0, add);
  if (lane_index() == warp_size - 1) warp_totals[warp_index()] = within_warp;
  __syncthreads();
  prefix<T> sums{within_warp - value, 0};
#pragma unroll
  for (int warp = 0; warp < Threads / warp_size; ++warp) {
    if (warp == warp_index()) sums.before += sums.total;
    sums.total += warp_totals[warp];
  }
  return sums;
}

}  // namespace warpfit::detail
