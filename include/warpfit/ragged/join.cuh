// Folds the parts of an array that spans tiles, within the launch that makes them. Of each 32 parts, the last
// to arrive folds them all in order, and so on up. No block waits for one that has yet to start, and the tree
// is the same on every run.
#pragma once

#include "../detail/mailbox.cuh"

namespace warpfit::detail {

// Of counters, and of values. A node has two: for the array that enters it, and for the one that begins in
// it.
__host__ __device__ inline int64_t join_entries(int64_t tiles) {
  int64_t entries = 0;
  for (; tiles > 1; tiles = divide_up(tiles, warp_size)) entries += 2 * tiles;
  return entries;
}

struct tile_span {
  unsigned from;
  unsigned to;
};

// The tiles of an array whose places count from the start of `tile`, and which has an element there.
template <int Size>
__device__ tile_span span_of(unsigned tile, int64_t begin, int64_t end) {
  const auto tiles_in = [](std::uint64_t places) { return static_cast<unsigned>(places / Size); };
  return {tile - tiles_in(Size - 1 - min(begin, int64_t{0})), tile + tiles_in(end - 1)};
}

// One warp brings the part that lies in `tile`. True for the one thread whose `part` has become the whole.
template <class T, class Op>
__device__ bool join(const mailbox& mail, unsigned tiles, unsigned tile, tile_span span, T& part, Op& op) {
  for (int64_t level = 0; span.from != span.to;) {
    const auto entry = [&](unsigned node) { return level + 2 * int64_t{node} + (node == span.from); };
    const unsigned low = max(span.from, tile / warp_size * warp_size);
    const int count = min(span.to, tile | (warp_size - 1)) - low + 1;
    if (count > 1) {
      bool is_last = false;
      if (lane_index() == 0) {
        mail.post(entry(tile), part);
        is_last = mail.arrive(entry(low), count) == count - 1;
      }
      if (!__any_sync(all_lanes, is_last)) return false;
      if (lane_index() < count) mail.await(entry(low + lane_index()), part);
      part = warp_fold(part, count, op);
    }
    level += 2 * int64_t{tiles};
    tiles = (tiles - 1) / warp_size + 1;
    tile /= warp_size;
    span = {span.from / warp_size, span.to / warp_size};
  }
  return lane_index() == 0;
}

}  // namespace warpfit::detail
