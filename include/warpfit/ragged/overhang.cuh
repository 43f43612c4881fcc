#pragma once

#include <cuda_pipeline.h>

#include "block_tile.cuh"
#include "join.cuh"

namespace warpfit::detail {

// What the arrays that are too long for any block have in one tile.
struct long_parts {
  unsigned head_from;  // the tile in which the entering one began
  short head_end;      // 0 where none enters
  short tail_begin;    // the tile's size where none begins
};

// Gives a block the whole of each array that begins in its tile, as far as that ends within `Capacity`
// places. Of longer arrays, each block has the part in its own tile.
template <int Size, int Capacity>
struct overhang {
  static_assert(Size < Capacity && Capacity <= 2 * Size && Capacity < 1 << 15);

  // The tile has elements, and has found its arrays.
  template <class Tile>
  __device__ explicit overhang(const Tile& tile) : begin(tile.begin), end(tile.end) {
    const auto place = [&](int array) { return tile.cuts.offset(array) - tile.start; };
    const int64_t head[] = {place(tile.first), place(tile.first + 1)};
    const int64_t tail[] = {place(tile.last), place(tile.last + 1)};
    if (head[0] < 0 && head[0] >= -Size && head[1] <= Capacity - Size) {
      begin = static_cast<int>(head[1]);
    } else if (head[0] < 0) {
      head_span = span_of<Size>(tile.index, head[0], head[1]);
      parts.head_from = head_span.from;
      parts.head_end = static_cast<short>(clamp(head[1], 0, Size));
    }
    if (tail[0] < 0 || tail[0] >= Size) return;
    if (tail[1] <= Capacity) {
      end = static_cast<int>(tail[1]);
    } else {
      tail_span = span_of<Size>(tile.index, tail[0], tail[1]);
      parts.tail_begin = static_cast<short>(tail[0]);
    }
  }

  // Of the arrays that the block has whole.
  __device__ int whole_begin() const { return max(begin, int{parts.head_end}); }
  __device__ int whole_end() const { return parts.tail_begin < Size ? parts.tail_begin : end; }

  // Each warp copies its `Items` a thread, unless none is the block's. Places that are not the block's repeat
  // an element, as their own may be changing.
  template <int Items, class T, class In>
  __device__ void begin_load(In in, int64_t start, T* values) const {
    const int first = warp_index() * warp_size * Items;
    if (first >= end) return;
    if constexpr (is_plain_memory<In>) {
      using word = typename pack<T, Items>::word;
      if (first >= begin && first + warp_size * Items <= end && pack<T, Items>::is_aligned(in + start)) {
#pragma unroll
        for (int row = 0; row < pack<T, Items>::word_count; ++row) {
          const int index = row * warp_size + lane_index();
          __pipeline_memcpy_async(reinterpret_cast<word*>(values + first) + index,
                                  reinterpret_cast<const word*>(in + start + first) + index, sizeof(word));
        }
        return __pipeline_commit();
      }
    }
    const auto place_at = [&](int row) { return first + row * warp_size + lane_index(); };
    pack<T, 1> own[Items];
#pragma unroll
    for (int row = 0; row < Items; ++row)
      own[row].set(0, in[start + max(begin, min(place_at(row), end - 1))]);
#pragma unroll
    for (int row = 0; row < Items; ++row) values[place_at(row)] = own[row].items[0];
  }

  int begin;
  int end;
  long_parts parts{0, 0, Size};
  tile_span head_span{};
  tile_span tail_span{};
};

}  // namespace warpfit::detail
