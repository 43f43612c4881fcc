#pragma once

#include "../ragged/workspace.cuh"

namespace warpfit::detail {

// A barrier for the blocks of a cooperative launch. Unlike that of cooperative groups, it does not wait for
// the result of its own atomic, which saves a trip to L2.
class grid_barrier {
  using counter = cuda::atomic_ref<unsigned, cuda::thread_scope_device>;

 public:
  static constexpr workspace::needs needs{2, 0, 0};

  __device__ explicit grid_barrier(const mailbox& mail) : mail_(mail) {}

  // What `meanwhile` loads delays no other block.
  template <class Work>
  __device__ void sync(Work meanwhile) {
    __syncthreads();
    goal_ += gridDim.x;
    if (threadIdx.x == 0)
      asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(__cvta_generic_to_global(mail_.counters))
                   : "memory");
    meanwhile();
    if (threadIdx.x == 0) {
#if __CUDA_ARCH__ >= 900
      // A load that acquires would empty L1 at each turn.
      await_all(cuda::memory_order_relaxed);
      asm volatile("fence.acquire.gpu;" ::: "memory");
#else
      await_all(cuda::memory_order_acquire);
#endif
    }
    __syncthreads();
  }

  // The last block to leave clears the count for the next call.
  __device__ void leave() const {
    if (threadIdx.x == 0 && mail_.arrive(1, gridDim.x) == gridDim.x - 1)
      counter(*mail_.counters).store(0, cuda::memory_order_relaxed);
  }

 private:
  __device__ void await_all(cuda::memory_order order) const {
    while (static_cast<int>(counter(*mail_.counters).load(order) - goal_) < 0) continue;
  }

  const mailbox& mail_;
  unsigned goal_ = 0;
};

}  // namespace warpfit::detail
