#pragma once

#include <cuda/atomic>

#include "launch.cuh"
#include "warp.cuh"

namespace warpfit::detail {

// How the blocks of one call hand values to one another.
struct mailbox {
  template <class T>
  __host__ __device__ static constexpr int64_t words_for(int64_t values) {
    return values * words_of<T>::count;
  }

  // Comes before a thread's first use.
  __device__ void open() const {
    if (is_being_cleared) wait_for_previous_kernel();
  }

  // The same mailbox, less its first words.
  __host__ __device__ mailbox after(int64_t skipped) const {
    return {counters, words + skipped, epoch, is_being_cleared};
  }

  // How many arrived before the caller. The last of `expected` sets the counter back to 0.
  __device__ unsigned arrive(int64_t counter, unsigned expected) const {
    return atomicInc(counters + counter, expected - 1);
  }

  // Numbers the blocks in the order in which they start, for which CUDA makes no promise. A block that waits
  // only for lower tickets thus waits for blocks that run. Is a barrier.
  __device__ unsigned take_ticket(unsigned takers) const {
    __shared__ unsigned ticket;
    open();
    if (threadIdx.x == 0) ticket = arrive(0, takers);
    __syncthreads();
    return ticket;
  }

  // Each word carries the epoch as its flag, so no fence has to order the two.
  template <class T>
  __device__ void post(int64_t index, const T& value) const {
    const words_of<T> parts(value);
#pragma unroll
    for (int part = 0; part < parts.count; ++part) {
      word(words[index * parts.count + part])
          .store(std::uint64_t{epoch} << 32 | parts.words[part], cuda::memory_order_relaxed);
    }
  }

  // Where this is false, `value` is left with bits that mean nothing.
  template <class T>
  __device__ bool try_read(int64_t index, T& value) const {
    words_of<T> parts(value);
    bool is_ready = true;
#pragma unroll
    for (int part = 0; part < parts.count; ++part) {
      const std::uint64_t seen = word(words[index * parts.count + part]).load(cuda::memory_order_relaxed);
      parts.words[part] = static_cast<unsigned>(seen);
      is_ready &= seen >> 32 == epoch;
    }
    parts.copy_to(value);
    return is_ready;
  }

  template <class T>
  __device__ void await(int64_t index, T& value) const {
    while (!try_read(index, value)) continue;
  }

  using word = cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device>;

  unsigned* counters;  // 0 between calls
  std::uint64_t* words;
  unsigned epoch;  // differs from that of every word left by an earlier call
  bool is_being_cleared;
};

}  // namespace warpfit::detail
