#pragma once

#include "network.cuh"

namespace warpfit::detail {

// Finds the first k of any number of items, with one block. Only items that beat the k-th so far join a list
// in shared memory, which is sorted and cut when it fills. So most items cost one comparison, in registers.
template <class Block, class Order>
class shortlist {
  using item = typename Order::item;
  using bits = typename Order::bits;
  static constexpr int rows = 128 / sizeof(bits);

 public:
  static constexpr int capacity = Block::threads * Block::items;
  static constexpr int most_k = capacity / 2;
  static constexpr int batch = Block::threads * rows;

  // Returns the first k of item_at(0) to item_at(count - 1) in order, and padding where they are fewer. The
  // result lasts until the next call. Is a barrier.
  template <class ItemAt>
  __device__ static const item* first_of(int count, int k, ItemAt item_at) {
    item bound = Order::padding();
    bits limit = 0;
    __syncthreads();
    if (threadIdx.x == 0) listed() = 0;
    for (int start = 0; start < count; start += batch) {
      const int first = start + threadIdx.x;
      const int real_rows = (count - first + Block::threads - 1) / Block::threads;
      bits own[rows];
      if (start + batch <= count) {
#pragma unroll
        for (int row = 0; row < rows; ++row) own[row] = Order::bits_of(item_at(first, row * Block::threads));
      } else {
#pragma unroll
        for (int row = 0; row < rows; ++row)
          own[row] = Order::bits_of(item_at(min(first + row * Block::threads, count - 1), 0));
#pragma unroll
        for (int row = 0; row < rows; ++row) own[row] = row < real_rows ? own[row] : ~bits{0};
      }
      if (start == 0) limit = first_limit(own, k);
      unsigned hits = 0;
#pragma unroll
      for (int row = 0; row < rows; ++row) {
        if (own[row] <= limit) hits |= 1U << row;
      }
      if (real_rows < warp_size) hits &= (1U << max(real_rows, 0)) - 1;

      while (true) {
        // Hits are few, and reading one again costs less than finding its register.
        for (; hits != 0; hits &= hits - 1) {
          const item hit = item_at(first + (__ffs(hits) - 1) * Block::threads, 0);
          if (!(hit < bound)) continue;
          const int place = atomicAdd(&listed(), 1);
          if (place >= capacity) break;
          list()[place] = hit;
        }
        if (!__syncthreads_or(hits != 0)) break;
        cut(k);
        bound = list()[k - 1];
        limit = min(limit, Order::bits_of(bound));
      }
    }
    cut(k);
    return list();
  }

 private:
  __device__ static item* list() {
    __shared__ item items[capacity];
    return items;
  }
  __device__ static int& listed() {
    __shared__ int count;
    return count;
  }

  // The k-th among the best of each few rows. At least k items reach it, and seldom more than the list holds.
  __device__ static bits first_limit(const bits (&own)[rows], int k) {
    __shared__ bits limit;
    bits best[Block::items];
#pragma unroll
    for (int row = 0; row < rows; ++row)
      best[row % Block::items] = row < Block::items ? own[row] : min(best[row % Block::items], own[row]);
    auto less = [](bits a, bits b) { return a < b; };
    sort_in_groups<Block::threads>(best, Block::threads, reinterpret_cast<bits*>(list()), less);
#pragma unroll
    for (int index = 0; index < Block::items; ++index) {
      if (threadIdx.x * Block::items + index == k - 1) limit = best[index];
    }
    __syncthreads();
    return limit;
  }

  __device__ static void cut(int k) {
    const int count = listed();
    item own[Block::items];
#pragma unroll
    for (int row = 0; row < Block::items; ++row) {
      const int place = row * Block::threads + threadIdx.x;
      own[row] = place < count ? list()[place] : Order::padding();
    }
    auto less = [](const item& a, const item& b) { return a < b; };
    sort_in_groups<Block::threads>(own, Block::threads, list(), less);
    __syncthreads();
#pragma unroll
    for (int index = 0; index < Block::items; ++index)
      list()[threadIdx.x * Block::items + index] = own[index];
    if (threadIdx.x == 0) listed() = k;
    __syncthreads();
  }
};

}  // namespace warpfit::detail
