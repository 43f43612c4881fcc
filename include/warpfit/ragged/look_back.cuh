#pragma once

#include "block_tile.cuh"

namespace warpfit::detail {

// Is a barrier.
template <int Threads, class Offsets, class In>
__device__ block_tile<Threads, Offsets> tile_by_ticket(const tiling<Offsets>& cuts, const mailbox& mail,
                                                       In in) {
  // Tickets stay close to the blocks' own numbers, so this hides the wait for one.
  const block_tile<Threads, Offsets> likely(cuts, cuts.block());
  likely.prefetch_elements(in);
  return {cuts, mail.take_ticket(cuts.tiles)};
}

// Hands a scan's running value from tile to tile within one launch. Tiles must be numbered by ticket.
//
// The usual look-back takes whatever prefix happens to be ready, so its rounding varies. Here a tile always
// takes the running value of the tile that lies `Threads` back, which is old enough to be ready, and the
// tails of those between. Each thread waits for one of them, so the waits overlap.
template <class T>
class look_back {
 public:
  static workspace::needs needs(int64_t tiles, int64_t hints) {
    return {1, mailbox::words_for<T>(2 * tiles), hints};
  }

  // `tail` is the tile's part of the array that goes on.
  __device__ look_back(const mailbox& mail, unsigned tiles, unsigned tile, const T& tail)
      : mail_(mail), tile_(tile), tiles_(tiles), tail_(tail) {
    if (threadIdx.x == 0) mail.post(tile, tail);
  }

  // The fold of the earlier parts of the array that began in tile `from`, or the tail if it has none. Is a
  // barrier.
  template <int Threads, class Op>
  __device__ T carry(unsigned from, bool tail_began_here, Op& op) const {
    __shared__ slots<T, Threads / warp_size> parts;
    const int64_t running_values = tiles_;
    const int count = min(tile_ - from, unsigned{Threads});
    T carry = tail_;
    if (const int own = count - warp_index() * warp_size; own > 0) {
      const bool takes_running = threadIdx.x == 0 && count == Threads;
      if (lane_index() < own)
        mail_.await((takes_running ? running_values : 0) + (tile_ - count + threadIdx.x), carry);
      carry = warp_fold(carry, own, op);
      if (lane_index() == 0) parts[warp_index()] = carry;
    }
    __syncthreads();
    if (count > 0) carry = parts[0];
#pragma unroll 1
    for (int warp = 1; warp * warp_size < count; ++warp) carry = op(carry, parts[warp]);
    if (threadIdx.x == 0)
      mail_.post(running_values + tile_,
                 count > 0 && !tail_began_here ? static_cast<T>(op(carry, tail_)) : tail_);
    return carry;
  }

 private:
  const mailbox& mail_;
  unsigned tile_;
  unsigned tiles_;
  T tail_;
};

}  // namespace warpfit::detail
