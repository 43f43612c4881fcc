// Runs a schedule. What separates two colours is the cheapest wait that spans them: a block's barrier, a
// grid's barrier, or the end of a launch.
#pragma once

#include "grid_barrier.cuh"
#include "schedule.cuh"

namespace warpfit {
namespace detail {

template <class Function>
__device__ void call_item(Function& function, int item, int iteration) {
  if constexpr (std::is_invocable_v<Function&, int, int>) {
    function(item, iteration);
  } else {
    function(item);
  }
}

template <class Function>
__device__ void run_in_block(const timetable& table, stage part, int iteration, Function& function) {
  int begin = part.begin;
  for (int colour = part.first_colour; colour < part.end_colour; ++colour) {
    const int end = __ldg(table.starts + colour + 1);
#pragma unroll 1
    for (int place = begin + threadIdx.x; place < end; place += blockDim.x)
      call_item(function, table.item_at(place), iteration);
    begin = end;
    __syncthreads();
  }
}

template <class Block, class Function>
__global__ __launch_bounds__(Block::threads) void block_sweep_kernel(timetable table, stage part,
                                                                     int first_iteration, int end_iteration,
                                                                     Function function) {
  for (int iteration = first_iteration; iteration < end_iteration; ++iteration)
    run_in_block(table, part, iteration, function);
}

template <class Block, class Function>
__global__ __launch_bounds__(Block::threads, 1) void grid_sweep_kernel(timetable table, mailbox mail,
                                                                       int iterations, Function function) {
  grid_barrier barrier(mail);
  // Warps are dealt to the blocks in turn, so that a colour of any width keeps all SMs equally busy.
  const unsigned own = (warp_index() * gridDim.x + blockIdx.x) * warp_size + lane_index();
  stage next = table.stages[0];
  for (int iteration = 0; iteration < iterations; ++iteration) {
    for (int index = 0; index < table.stage_count; ++index) {
      const stage part = next;
      int first = 0;
      const auto look_ahead = [&] { first = table.item_at(part.begin + min(own, part.widest - 1U)); };
      iteration == 0 && index == 0 ? look_ahead() : barrier.sync(look_ahead);
      next = table.stages[index + 1 == table.stage_count ? 0 : index + 1];
      if (part.is_narrow()) {
        if (blockIdx.x == 0) run_in_block(table, part, iteration, function);
        continue;
      }
#pragma unroll 1
      for (unsigned rank = own; rank < part.widest; rank += gridDim.x * blockDim.x)
        call_item(function, rank == own ? first : table.item_at(part.begin + rank), iteration);
    }
  }
  barrier.leave();
}

template <class Block, class Function>
__global__ __launch_bounds__(Block::threads) void colour_kernel(timetable table, stage part, int iteration,
                                                                Function function) {
  let_next_kernel_start();
  const int rank = blockIdx.x * Block::threads + threadIdx.x;
  const int item = table.item_at(part.begin + min(rank, part.widest - 1));
  wait_for_previous_kernel();
  if (rank < part.widest) call_item(function, item, iteration);
}

template <class Function>
void sweep_in_block(const timetable& table, stage part, int first_iteration, int end_iteration,
                    const Function& function, cudaStream_t stream) {
  using block = tuning::block_sweep;
  const int threads = clamp(divide_up(part.widest, warp_size) * warp_size, warp_size, block::threads);
  launch(block_sweep_kernel<block, Function>, {1, threads}, stream, table, part, first_iteration,
         end_iteration, function);
}

// All colours as one stage.
inline stage whole_of(const schedule_view& items) {
  return {0, items.stages[items.table.stage_count - 1].end_colour, 0, items.widest};
}

template <class Function>
void sweep_in_grid(const schedule_view& items, int iterations, const Function& function,
                   cudaStream_t stream) {
  using block = tuning::grid_sweep;
  const auto kernel = grid_sweep_kernel<block, Function>;
  const fit device = fit_of(kernel, block::threads);
  // Each SM gets as many blocks as any other.
  const int64_t warps = divide_up(items.widest, warp_size);
  const int64_t even = divide_up(items.widest, device.sms * block::threads) * device.sms;
  const int64_t blocks = std::min<int64_t>({divide_up(items.widest, tuning::widest_narrow_colour), even,
                                            device.resident_threads / block::threads});
  const int threads =
      clamp(divide_up(warps, blocks) * warp_size, tuning::widest_narrow_colour, block::threads);
  const workspace space(stream, grid_barrier::needs);
  space.begin_clearing(stream);
  launch_resident(kernel, {blocks, threads}, stream, items.table, space.mail, iterations, function);
}

template <class Function>
void sweep_by_launches(const schedule_view& items, int iterations, const Function& function,
                       cudaStream_t stream) {
  using block = tuning::colour_sweep;
  // The first launch does not overlap the caller's own, whose results the function may read with __ldg.
  bool starts_early = false;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    for (int index = 0; index < items.table.stage_count; ++index) {
      const stage part = items.stages[index];
      if (part.end_colour - part.first_colour > 1) {
        sweep_in_block(items.table, part, iteration, iteration + 1, function, stream);
      } else {
        launch(colour_kernel<block, Function>,
               {divide_up(part.widest, block::threads), block::threads, starts_early}, stream, items.table,
               part, iteration, function);
      }
      starts_early = true;
    }
  }
}

}  // namespace detail

// Calls function(item), or function(item, iteration), for each item in each iteration. The result is that of
// making the calls one by one in the schedule's order.
template <class Count, class Function, std::enable_if_t<std::is_integral_v<Count>, int> = 0>
void for_each(const schedule_view& items, Count iterations, Function function, execution where = {}) {
  const auto count = static_cast<int>(
      detail::checked_size(iterations, "the count of iterations", std::numeric_limits<int>::max()));
  if (count == 0 || items.table.stage_count == 0) return;
  if (items.widest * items.resources_an_item <= tuning::most_touches_for_a_block) {
    detail::sweep_in_block(items.table, detail::whole_of(items), 0, count, function, where.stream);
  } else if (items.widest <= tuning::widest_colour_for_a_grid) {
    detail::sweep_in_grid(items, count, function, where.stream);
  } else {
    detail::sweep_by_launches(items, count, function, where.stream);
  }
}

template <class Function, std::enable_if_t<!std::is_integral_v<Function>, int> = 0>
void for_each(const schedule_view& items, Function function, execution where = {}) {
  for_each(items, 1, function, where);
}

}  // namespace warpfit
