#pragma once

#include "block_tile.cuh"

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
    const auto place = [&](int array) { return tile.place_of(tile.cuts.offsets[array], -Size - 1); };
    const int head[] = {place(tile.first), place(tile.first + 1)};
    const int tail[] = {place(tile.last), place(tile.last + 1)};
    if (head[0] < 0 && head[0] >= -Size && head[1] <= Capacity - Size) {
      begin = head[1];
    } else if (head[0] < 0) {
      parts.head_end = static_cast<short>(min(head[1], Size));
    }
    if (tail[0] < 0 || tail[0] >= Size) return;
    if (tail[1] <= Capacity) {
      end = tail[1];
    } else {
      parts.tail_begin = static_cast<short>(tail[0]);
    }
  }

  // Of the arrays that the block has whole.
  __device__ int whole_begin() const { return max(begin, int{parts.head_end}); }
  __device__ int whole_end() const { return parts.tail_begin < Size ? parts.tail_begin : end; }

  int begin;
  int end;
  long_parts parts{0, 0, Size};
};

}  // namespace warpfit::detail
