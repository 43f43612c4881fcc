#pragma once

#include "execution.cuh"

namespace warpfit {
namespace detail {

// Indices 0 to n, as a space that a thread walks in steps of one block.
template <class Index>
struct line {
  using point = std::conditional_t<std::is_same_v<Index, int>, int, int64_t>;

  __host__ __device__ point at(int64_t index) const { return static_cast<point>(index); }
  __device__ void advance(point& here, point step) const { here += step; }
  // With a constant step the compiler can tell a thread's elements apart, and load ahead of its stores.
  __device__ point known_step(point, int threads) const { return threads; }

  template <class Function>
  __device__ void call(Function& function, point here) const {
    function(static_cast<Index>(here));
  }
};

template <class Block, class Space, class Function>
__global__ __launch_bounds__(Block::threads) void for_each_kernel(Space space, int64_t size, int items,
                                                                  unsigned usual_tiles,
                                                                  typename Space::point step,
                                                                  Function function) {
  if (blockIdx.x < usual_tiles) {
    auto here = space.at(int64_t{blockIdx.x} * (Block::threads * Block::items) + threadIdx.x);
#pragma unroll
    for (int item = 0; item < Block::items; ++item) {
      if (item != 0) space.advance(here, space.known_step(step, Block::threads));
      space.call(function, here);
    }
    return;
  }
  int64_t index = int64_t{blockIdx.x} * items * blockDim.x + threadIdx.x;
  auto here = space.at(index);
#pragma unroll 1
  for (int item = 0; item < items && index < size; ++item, index += blockDim.x) {
    if (item != 0) space.advance(here, step);
    space.call(function, here);
  }
}

template <class Block, class Space, class Function>
void launch_for_each(Space space, int64_t size, Function function, cudaStream_t stream) {
  const auto kernel = for_each_kernel<Block, Space, Function>;
  const fit device = fit_of(kernel, Block::threads);
  const int threads = spread_block(size, Block::threads, device);
  // A thread's calls run one after another, so it gets several only once the GPU is full.
  const int items = std::max(clamp(divide_up(size, device.resident_threads), 1, Block::items),
                             static_cast<int>(divide_up(size, most_blocks * threads)));
  const bool is_usual = threads == Block::threads && items == Block::items;
  const auto usual_tiles = static_cast<unsigned>(is_usual ? size / (threads * items) : 0);
  launch(kernel, {divide_up(size, int64_t{items} * threads), threads}, stream, space, size, items,
         usual_tiles, space.at(threads), function);
}

template <class Space, class Function>
void for_each_point(Space space, int64_t size, Function function, cudaStream_t stream) {
  if (size > tuning::longest_short_run) {
    launch_for_each<tuning::long_for_each>(space, size, function, stream);
  } else if (size != 0) {
    launch_for_each<tuning::short_for_each>(space, size, function, stream);
  }
}

}  // namespace detail

// Calls function(i) once for each i below n, in any order. `i` has the type of `n`.
template <class Index, class Function, std::enable_if_t<std::is_integral_v<Index>, int> = 0>
void for_each(Index n, Function function, execution where = {}) {
  detail::for_each_point(detail::line<Index>{}, detail::checked_size(n, "n"), function, where.stream);
}

}  // namespace warpfit
