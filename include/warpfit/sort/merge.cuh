// Merges the sorted pieces of long arrays in pairs of runs, for orders that only a comparator knows. A block
// makes one piece of the output.
#pragma once

#include "buffers.cuh"
#include "short_arrays.cuh"

namespace warpfit::detail {

__host__ __device__ inline int merge_passes(int64_t pieces) {
  int passes = 0;
  while (int64_t{1} << passes < pieces) ++passes;
  return passes;
}

// How many of the first `count` elements of the merge come from `a`, which wins ties. Groups of `Lanes` lanes
// search together.
template <int Lanes, class Key, class Index, class Less>
__device__ Index merge_path(const Key* a, Index a_size, const Key* b, Index b_size, Index count, Less& less) {
  Index low = max(Index{0}, count - b_size);
  for (Index high = min(count, a_size); low < high;) {
    const Index step = (high - low) / (Lanes + 1) + 1;
    const Index probe = low + (lane_index() % Lanes + 1) * step;
    const bool is_taken = probe <= high && !less(b[count - probe], a[probe - 1]);
    low += step * (Lanes == 1 ? is_taken : __popc(__ballot_sync(all_lanes, is_taken)));
    high = min(high, low + step - 1);
  }
  return low;
}

template <class Shape, class Bins, class Less, class Keys, class Values>
__global__ __launch_bounds__(Shape::threads) void merge_kernel(Bins all, Less less, Keys keys, Values values,
                                                               int pass) {
  __shared__ slots<typename Keys::type, Shape::capacity> staged;
  __shared__ short sources[Shape::capacity];
  __shared__ int64_t cuts[2];
  let_next_kernel_start();
  wait_for_previous_kernel();
  for (int64_t next = blockIdx.x; next < all.piece_count(); next += gridDim.x) {
    const piece part = all.pieces[next];
    const int passes_left = merge_passes(all.pieces_in(part.length)) - pass;
    if (passes_left <= 0) continue;
    const bool reads_spare = passes_left % 2 == 1;
    const auto* const from = keys.side(reads_spare, all.offsets, part.array);
    const int64_t run = int64_t{Shape::capacity} << pass;
    const int64_t a = part.begin + (part.index >> (pass + 1)) * 2 * run;
    const int64_t b = min(a + run, part.begin + part.length);
    const int64_t end = min(b + run, part.begin + part.length);
    const int64_t start = all.start_of(part);
    const int size = all.size_of(part);
    if (const int side = warp_index(); side < 2) {
      const int64_t cut =
          merge_path<warp_size>(from + a, b - a, from + b, end - b, start + side * size - a, less);
      if (lane_index() == 0) cuts[side] = cut;
    }
    __syncthreads();

    // The clamp keeps a comparator that is no order within the array.
    const int a_size = clamp(cuts[1] - cuts[0], 0, size);
    const int64_t a_first = a + cuts[0];
    const int64_t b_first = min(b + (start - a - cuts[0]), end - (size - a_size));
    const auto index_of = [&](int place) {
      return place < a_size ? a_first + place : b_first + place - a_size;
    };
#pragma unroll
    for (int row = 0; row < Shape::items; ++row) {
      const int place = row * Shape::threads + threadIdx.x;
      staged[place] = from[index_of(min(place, size - 1))];
    }
    __syncthreads();

    const int first = min(static_cast<int>(threadIdx.x) * Shape::items, size);
    int in_a = merge_path<1>(&staged[0], a_size, &staged[0] + a_size, size - a_size, first, less);
    int in_b = a_size + first - in_a;
    for (int place = first; place < min(first + Shape::items, size); ++place) {
      const bool takes_b = in_a == a_size || (in_b < size && less(staged[in_b], staged[in_a]));
      sources[place] = static_cast<short>(takes_b ? in_b++ : in_a++);
    }
    __syncthreads();

    auto* const to = keys.side(!reads_spare, all.offsets, part.array) + start;
#pragma unroll 4
    for (int place = threadIdx.x; place < size; place += Shape::threads) {
      to[place] = staged[sources[place]];
      if constexpr (Values::bytes != 0) {
        values.side(!reads_spare, all.offsets, part.array)[start + place] =
            values.side(reads_spare, all.offsets, part.array)[index_of(sources[place])];
      }
    }
  }
}

template <class Offsets, class Shape, class Less, class Keys, class Values>
void merge_sort(const bins<Offsets, Shape>& all, const Less& less, const Keys& keys, const Values& values,
                cudaStream_t stream) {
  const auto kernel = merge_kernel<Shape, bins<Offsets, Shape>, Less, Keys, Values>;
  for (int pass = 0; pass < merge_passes(divide_up(all.total, Shape::capacity)); ++pass)
    launch(kernel, strided(kernel, Shape::threads, all.most_pieces(), 1), stream, all, less, keys, values,
           pass);
}

}  // namespace warpfit::detail
