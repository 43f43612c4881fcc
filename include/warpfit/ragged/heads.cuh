#pragma once

#include "block_tile.cuh"

namespace warpfit::detail {

// A bit for each place, set where an array begins or the last one ends. It lies in shared memory.
template <int Threads, int Items>
class head_flags {
  static constexpr int word_bits = 32;
  static constexpr int places = Threads * Items;
  static_assert(Items < word_bits);

 public:
  // A barrier must lie between this and mark(), and another before own().
  __device__ void clear() {
    if (threadIdx.x <= places / word_bits) words_[threadIdx.x] = 0;
  }

  template <class Tile>
  __device__ void mark(const Tile& tile) {
    if (tile.is_crowded()) {
      return tile.visit_arrays([&](int, int begin, int end) { set(begin), set(end); });
    }
    // Atomics on one word take turns, so a thread merges the bits of consecutive arrays first.
    constexpr int batch = 4;
    for (int next = tile.first + batch * threadIdx.x; next <= tile.last + 1; next += batch * Threads) {
      int begins[batch];
#pragma unroll
      for (int turn = 0; turn < batch; ++turn)
        begins[turn] = tile.place_of(tile.cuts.offsets[min(next + turn, tile.last + 1)]);
      unsigned bits = 0;
#pragma unroll
      for (int turn = 0; turn < batch; ++turn) {
        bits |= bit_of(begins[turn]);
        if (turn + 1 < batch && word_of(begins[turn]) == word_of(begins[turn + 1])) continue;
        set(begins[turn], bits);
        bits = 0;
      }
    }
  }

  __device__ void set(int place) { set(place, bit_of(place)); }

  // The bits of this thread's consecutive places.
  __device__ unsigned own() const { return from_own() & (bit_of(Items) - 1); }

  // The same for the places that precede a head, and the last of all.
  __device__ unsigned own_ends() const {
    return (from_own() >> 1 | (threadIdx.x == Threads - 1 ? bit_of(Items - 1) : 0)) & (bit_of(Items) - 1);
  }

 private:
  __device__ unsigned from_own() const {
    const unsigned place = threadIdx.x * Items;
    return __funnelshift_r(words_[word_of(place)], words_[word_of(place) + 1], place);
  }
  __device__ static unsigned word_of(unsigned place) { return place / word_bits; }
  __device__ static unsigned bit_of(unsigned place) { return 1U << place % word_bits; }
  __device__ void set(unsigned place, unsigned bits) {
    if (place < places) atomicOr(&words_[word_of(place)], bits);
  }

  unsigned words_[places / word_bits + 1];
};

}  // namespace warpfit::detail
