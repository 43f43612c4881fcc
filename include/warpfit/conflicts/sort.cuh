// Lists items by colour, and within a colour by index, so that neighbouring threads touch neighbouring data.
// CUB's radix sort would add half to the time that the library takes to compile.
#pragma once

#include <vector>

#include "../for_each.cuh"
#include "../ragged/plan.cuh"
#include "progress.cuh"

namespace warpfit::detail {

inline constexpr int digit_bits = 8;
inline constexpr int most_digits = 1 << digit_bits;

// A stable counting sort by one digit of the colours. A warp has one chunk of the list.
struct digit_sort {
  const int* colours;
  const int* from;  // null for the items as they are numbered
  int* to;
  int count;
  int shift;
  int digits;
  int chunks;
  int* places;  // for each digit and chunk: first how many items it has, then where they go
};

template <class Block, bool Moves>
__global__ __launch_bounds__(Block::threads) void digit_sort_kernel(digit_sort sort) {
  __shared__ int next_places[Block::threads / warp_size][most_digits];
  int* const next = next_places[warp_index()];
  const int chunk = blockIdx.x * (Block::threads / warp_size) + warp_index();
  if (chunk >= sort.chunks) return;
  for (int digit = lane_index(); digit < sort.digits; digit += warp_size)
    next[digit] = Moves ? sort.places[digit * sort.chunks + chunk] : 0;
  __syncwarp();

  const int end = min((chunk + 1) * Block::items * warp_size, sort.count);
  for (int row = chunk * Block::items * warp_size; row < end; row += warp_size) {
    // Lanes past the end repeat the last item, and are then left out.
    const int at = min(row + lane_index(), end - 1);
    const bool is_real = row + lane_index() < end;
    const int item = sort.from == nullptr ? at : sort.from[at];
    const int digit = (sort.colours[item] >> sort.shift) % most_digits;
    const unsigned alike = __match_any_sync(all_lanes, digit) & __ballot_sync(all_lanes, is_real);
    const int after = next[digit] + __popc(alike & lanes_up_to(lane_index()));
    if (Moves && is_real) sort.to[after - 1] = item;
    __syncwarp();
    if (lane_index() == highest_lane(alike)) next[digit] = after;
    __syncwarp();
  }

  if constexpr (!Moves) {
    for (int digit = lane_index(); digit < sort.digits; digit += warp_size)
      sort.places[digit * sort.chunks + chunk] = next[digit];
  }
}

template <class Block>
void sort_by_colour(const int* colours, int count, int colour_bound, int* order, cudaStream_t stream) {
  int passes = 1;
  while (int64_t{colour_bound - 1} >> (passes * digit_bits) != 0) ++passes;
  const int digits = std::min(colour_bound, most_digits);
  const auto chunks = static_cast<int>(divide_up(count, Block::items * warp_size));
  const int entries = digits * chunks;
  const int spare_count = passes == 1 ? 0 : count;
  scratch memory(stream, scratch::room_for<int>(entries) + scratch::room_for<int>(spare_count));
  int* const places = memory.take<int>(entries);
  int* const spare = memory.take<int>(spare_count);

  const shape size{divide_up(chunks, Block::threads / warp_size), Block::threads};
  const int* from = nullptr;
  for (int pass = 0; pass < passes; ++pass) {
    int* const to = (passes - pass) % 2 == 1 ? order : spare;
    const digit_sort sort{colours, from, to, count, pass * digit_bits, digits, chunks, places};
    launch(digit_sort_kernel<Block, false>, size, stream, sort);
    exclusive_scan(ragged<one_array>(one_array{entries}, 1, entries), places, places, cuda::std::plus<int>(),
                   0, stream);
    launch(digit_sort_kernel<Block, true>, size, stream, sort);
    from = to;
  }
}

template <class Colour>
struct find_start {
  __device__ void operator()(int colour) const {
    int low = 0;
    for (int high = count; low < high;) {
      const int middle = low + (high - low) / 2;
      if (colours[order[middle]] < colour) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    starts[colour] = low;
  }

  const Colour* colours;
  const int* order;
  int count;
  int* starts;
};

// Where in the sorted order each colour that has items begins, and then `count`.
// A template, so that only programs that build a schedule compile its kernels.
template <class Colour>
std::vector<int> colour_starts(const Colour* colours, const int* order, int count, int colour_bound,
                               cudaStream_t stream) {
  std::vector<int> starts(colour_bound + 1);
  scratch memory(stream, scratch::room_for<int>(colour_bound + 1));
  int* const found = memory.take<int>(colour_bound + 1);
  for_each(colour_bound + 1, find_start<Colour>{colours, order, count, found}, stream);
  copy_and_wait(starts.data(), found, colour_bound + 1, stream);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return starts;
}

}  // namespace warpfit::detail
