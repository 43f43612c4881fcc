// Sorting networks on items in registers: Batcher's odd-even merge within a thread, and a bitonic one across
// threads. For integers a comparison is one instruction an item, and nothing depends on the data.
#pragma once

#include "../detail/warp.cuh"

namespace warpfit::detail {

template <class Item, class Less>
__device__ void order_pair(Item& low, Item& high, Less& less) {
  const Item a = low;
  const Item b = high;
  if constexpr (std::is_same_v<Item, unsigned>) {
    low = min(a, b), high = max(a, b);
  } else {
    const bool swaps = less(b, a);
    low = swaps ? b : a, high = swaps ? a : b;
  }
}

template <class Item, class Less>
__device__ void keep_one(Item& own, const Item& other, bool keeps_higher, Less& less) {
  if constexpr (std::is_same_v<Item, unsigned>) {
    own = keeps_higher ? max(own, other) : min(own, other);
  } else {
    own = less(other, own) != keeps_higher ? other : own;
  }
}

template <int Items, class Item, class Less>
__device__ void sort_in_thread(Item (&items)[Items], Less& less) {
  constexpr int levels = floor_log2(Items);
#pragma unroll
  for (int level = 0; level < levels; ++level) {
#pragma unroll
    for (int step = 0; step < levels; ++step) {
#pragma unroll
      for (int low = 0; low < Items; ++low) {
        const int distance = 1 << level >> step;
        const int high = low + distance;
        if (step <= level && ((low & distance) == 0) == (step == 0) &&
            low >> (level + 1) == high >> (level + 1))
          order_pair(items[low], items[high % Items], less);
      }
    }
  }
}

// Sorts items that rise and then fall, or a rotation of such.
template <int Items, class Item, class Less>
__device__ void merge_in_thread(Item (&items)[Items], Less& less) {
  constexpr int levels = floor_log2(Items);
#pragma unroll
  for (int level = levels - 1; level >= 0; --level) {
#pragma unroll
    for (int low = 0; low < Items; ++low) {
      if ((low >> level & 1) == 0) order_pair(items[low], items[low | 1 << level], less);
    }
  }
}

// Pairs each item with one of thread `threadIdx.x ^ partner`: in the same place, or in the opposite one.
template <bool Mirrors, int Threads, int Items, class Item, class Less>
__device__ void merge_across(Item (&items)[Items], int partner, bool keeps_higher, Item* shared, Less& less) {
  const auto opposite = [](int item) { return Mirrors ? Items - 1 - item : item; };
  if (Threads > warp_size && partner >= warp_size) {
    __syncthreads();
#pragma unroll
    for (int item = 0; item < Items; ++item) shared[item * Threads + threadIdx.x] = items[item];
    __syncthreads();
#pragma unroll
    for (int item = 0; item < Items; ++item)
      keep_one(items[item], shared[opposite(item) * Threads + (threadIdx.x ^ partner)], keeps_higher, less);
    return;
  }
  const auto fetch = [&](int item) {
    return shuffle(items[opposite(item)],
                   [=](unsigned word) { return __shfl_xor_sync(all_lanes, word, partner); });
  };
#pragma unroll
  for (int item = 0; item < (Items + 1) / 2; ++item) {
    const int last = Items - 1 - item;
    const Item others[] = {fetch(item), fetch(last)};
    keep_one(items[item], others[0], keeps_higher, less);
    keep_one(items[last], others[1], keeps_higher, less);
  }
}

// Each `group` of threads, a power of two, sorts its items, which end up consecutive in each thread. A group
// of several warps goes through `shared`, and leaves it in use until the next barrier.
template <int Threads, int Items, class Item, class Less>
__device__ void sort_in_groups(Item (&items)[Items], int group, Item* shared, Less& less) {
  sort_in_thread(items, less);
#pragma unroll 1
  for (int half = 1; half < group; half *= 2) {
    merge_across<true, Threads>(items, 2 * half - 1, (threadIdx.x & half) != 0, shared, less);
#pragma unroll 1
    for (int distance = half / 2; distance > 0; distance /= 2)
      merge_across<false, Threads>(items, distance, (threadIdx.x & distance) != 0, shared, less);
    merge_in_thread(items, less);
  }
}

}  // namespace warpfit::detail
