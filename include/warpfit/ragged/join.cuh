// Folds the parts of an array that spans tiles, within the launch that makes them. Of each 32 parts, the last
// to arrive folds them all in order, and so on up. No block waits for one that has yet to start, and the tree
// is the same on every run.
#pragma once

#include "pieces.cuh"

namespace warpfit::detail {

// Of counters, and of values. A node has two: for the array that enters it, and for the one that begins in
// it.
__host__ __device__ inline int64_t join_entries(int64_t tiles) {
  int64_t entries = 0;
  for (; tiles > 1; tiles = divide_up(tiles, warp_size)) entries += 2 * tiles;
  return entries;
}

// The tiles of an array that has an element in `tile`.
template <int Size, class Tile>
__device__ tile_span span_of(const Tile& tile, int array) {
  const auto tiles_in = [](std::uint64_t places) { return static_cast<unsigned>(places / Size); };
  const int64_t begin = tile.cuts.offset(array) - tile.start;
  const int64_t end = tile.cuts.offset(array + 1) - tile.start;
  return {tile.index - tiles_in(Size - 1 - min(begin, int64_t{0})), tile.index + tiles_in(end - 1)};
}

// One warp brings the part that lies in `tile`. It can arrive before it has the part, which hides that wait.
class join {
 public:
  __device__ join(const mailbox& mail, unsigned tiles, unsigned tile, tile_span span)
      : mail_(mail), nodes_(tiles), node_(tile), span_(span) {
    arrive(0);
  }

  // True for the one thread whose `part` has become the whole.
  template <class T, class Op>
  __device__ bool finish(T& part, Op& op) {
    for (int64_t level = 0; span_.from != span_.to;) {
      if (count() > 1) {
        if (lane_index() == 0) mail_.post(entry(level, node_), part);
        if (__shfl_sync(all_lanes, earlier_, 0) != count() - 1) return false;
        if (lane_index() < count()) mail_.await(entry(level, low() + lane_index()), part);
        part = warp_fold(part, count(), op);
      }
      level += 2 * int64_t{nodes_};
      nodes_ = (nodes_ - 1) / warp_size + 1;
      node_ /= warp_size;
      span_ = {span_.from / warp_size, span_.to / warp_size};
      arrive(level);
    }
    return lane_index() == 0;
  }

 private:
  __device__ unsigned low() const { return max(span_.from, node_ / warp_size * warp_size); }
  __device__ int count() const { return min(span_.to, node_ | (warp_size - 1)) - low() + 1; }
  __device__ int64_t entry(int64_t level, unsigned node) const {
    return level + 2 * int64_t{node} + (node == span_.from);
  }
  __device__ void arrive(int64_t level) {
    if (count() > 1 && lane_index() == 0) earlier_ = mail_.arrive(entry(level, low()), count());
  }

  const mailbox& mail_;
  unsigned nodes_;
  unsigned node_;
  tile_span span_;
  int earlier_ = 0;
};

}  // namespace warpfit::detail
