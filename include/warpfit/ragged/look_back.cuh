#pragma once

#include <cuda/atomic>

#include "../detail/warp.cuh"

namespace warpfit::detail {

// Hands a scan's running value from tile to tile within one launch.
//
// The usual look-back takes whatever prefix happens to be ready, so its rounding varies. Here tiles publish
// their own part, the last of 32 tiles publishes theirs, and so on up: a tree that is the same on every run.
// Tiles wait only for earlier ones, which the GPU starts first.
template <class T>
class look_back {
  // A word carries its own flag, so no fence has to order the two.
  using word = cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device>;
  static constexpr std::uint64_t ready = std::uint64_t{1} << 32;
  static constexpr int words = words_of<T>::count;

 public:
  static int64_t words_for(int64_t tiles) { return (tiles + tiles / (warp_size - 1)) * words; }

  // `table` starts as zeros.
  look_back(std::uint64_t* table, int64_t tiles) : table_(table), tiles_(static_cast<unsigned>(tiles)) {}

  // One warp calls this. `tail` is the tile's part of the array that goes on, and the array that enters it
  // began in tile `from`. Lane 0 gets the fold of that array's earlier parts, or `tail` if it has none.
  template <class Op>
  __device__ T exchange(const T& tail, bool tail_began_here, unsigned from, Op& op) const {
    std::uint64_t* level = table_;
    unsigned index = blockIdx.x;
    publish(level, index, tail);
    T carry = tail;
    bool has_carry = false;
    bool ends_group = true;
    for (unsigned width = tiles_; from < index || ends_group; width /= warp_size) {
      const unsigned low = max(from, index / warp_size * warp_size);
      if (low < index) {
        T part = tail;
        if (low + lane_index() < index) await(level, low + lane_index(), part);
        part = warp_fold(part, index - low, op);
        carry = has_carry ? static_cast<T>(op(part, carry)) : part;
        has_carry = true;
      }
      ends_group &= index % warp_size == warp_size - 1;
      level += std::uint64_t{width} * words;
      index /= warp_size;
      from /= warp_size;
      if (ends_group)
        publish(level, index, has_carry && !tail_began_here ? static_cast<T>(op(carry, tail)) : tail);
    }
    return carry;
  }

 private:
  __device__ static void publish(std::uint64_t* level, std::uint64_t index, const T& value) {
    if (lane_index() != 0) return;
    const words_of<T> parts(value);
#pragma unroll
    for (int part = 0; part < words; ++part)
      word(level[index * words + part]).store(ready | parts.words[part], cuda::memory_order_relaxed);
  }

  __device__ static void await(std::uint64_t* level, std::uint64_t index, T& value) {
    words_of<T> parts(value);
    for (std::uint64_t all = 0; (all & ready) == 0;) {
      all = ready;
#pragma unroll
      for (int part = 0; part < words; ++part) {
        const std::uint64_t seen = word(level[index * words + part]).load(cuda::memory_order_relaxed);
        parts.words[part] = static_cast<unsigned>(seen);
        all &= seen;
      }
    }
    parts.copy_to(value);
  }

  std::uint64_t* table_;
  unsigned tiles_;
};

}  // namespace warpfit::detail
