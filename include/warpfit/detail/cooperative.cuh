// Kernels whose blocks are all resident at once, so that they can wait for one another.
#pragma once

#include <cooperative_groups.h>

#include "launch.cuh"

namespace warpfit::detail {

__device__ inline int64_t grid_thread() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline int64_t grid_threads() { return int64_t{gridDim.x} * blockDim.x; }
__device__ inline void wait_for_grid() { cooperative_groups::this_grid().sync(); }

template <class... Parameters, class... Arguments>
void launch_resident(void (*kernel)(Parameters...), shape size, cudaStream_t stream,
                     const Arguments&... arguments) {
  cudaLaunchAttribute together{};
  together.id = cudaLaunchAttributeCooperative;
  together.val.cooperative = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<unsigned>(size.blocks);
  config.blockDim = size.threads;
  config.stream = stream;
  config.attrs = &together;
  config.numAttrs = 1;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a cooperative kernel");
}

// Starts a thread for each piece of `work`, or as many as the GPU holds.
template <int Threads, class... Parameters, class... Arguments>
void launch_together(void (*kernel)(Parameters...), int64_t work, cudaStream_t stream,
                     const Arguments&... arguments) {
  static_assert(Threads >= tuning::widest_narrow_colour);
  const fit device = fit_of(kernel, Threads);
  const int threads = std::max(spread_block(work, Threads, device), tuning::widest_narrow_colour);
  launch_resident(kernel, {clamp(divide_up(work, threads), 1, device.resident_threads / Threads), threads},
                  stream, arguments...);
}

}  // namespace warpfit::detail
