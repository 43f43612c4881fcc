#pragma once

#include "execution.cuh"

namespace warpfit {
namespace detail {

// Indices 0 to n, as a space that a thread walks in steps of one block.
template <class Index>
struct line {
  using point = int64_t;

  __host__ __device__ point at(int64_t index) const { return index; }
  __device__ void advance(point& here, point step) const { here += step; }

  template <class Function>
  __device__ void call(Function& function, point here) const {
    function(static_cast<Index>(here));
  }
};

template <class Block, class Space, class Function>
__global__ __launch_bounds__(Block::threads) void for_each_kernel(Space space, int64_t size, int items,
                                                                  typename Space::point step,
                                                                  Function function) {
  const int64_t tile = int64_t{items} * blockDim.x;
  const int64_t start = blockIdx.x * tile;
  auto here = space.at(start + threadIdx.x);
  if (items == Block::items && start + tile <= size) {
#pragma unroll
    for (int item = 0; item < Block::items; ++item, space.advance(here, step)) space.call(function, here);
    return;
  }
  int64_t index = start + threadIdx.x;
#pragma unroll 1
  for (int item = 0; item < items && index < size; ++item, index += blockDim.x, space.advance(here, step))
    space.call(function, here);
}

template <class Block, class Space, class Function>
void for_each_point(Space space, int64_t size, Function function, cudaStream_t stream) {
  if (size == 0) return;
  const auto kernel = for_each_kernel<Block, Space, Function>;
  const fit device = fit_of(kernel, Block::threads);
  const int threads = spread_block(size, Block::threads, device);
  // A thread's calls run one after another, so it gets several only once the GPU is full.
  const int items = std::max(clamp(divide_up(size, device.resident_threads), 1, Block::items),
                             static_cast<int>(divide_up(size, most_blocks * threads)));
  launch(kernel, {divide_up(size, int64_t{items} * threads), threads}, stream, space, size, items,
         space.at(threads), function);
}

}  // namespace detail

// Calls function(i) once for each i below n, in any order. `i` has the type of `n`.
template <class Index, class Function, std::enable_if_t<std::is_integral_v<Index>, int> = 0>
void for_each(Index n, Function function, execution where = {}) {
  detail::for_each_point<tuning::for_each>(detail::line<Index>{}, detail::checked_size(n, "n"), function,
                                           where.stream);
}

}  // namespace warpfit
