#include "core/legality.hpp"

#include <utility>

#include <fmt/format.h>

#include <algorithm>

namespace warpfit {

namespace {

using Cause = Refusal::Cause;

constexpr const char* use_smaller_block =
    "keep the block at a fixed size, such as 256 threads, and let the grid or a loop cover the data";
constexpr const char* use_resident_grid =
    "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor, and loop over the rest in the kernel";

Refusal refusal(Cause cause, std::string message, std::string fix) {
  return {cause, {FindingId::invalid_launch, Severity::error, std::move(message), std::move(fix)}};
}

std::optional<Refusal> find_bad_axis(const LaunchLimits& limits, const Shape& shape, std::size_t axis) {
  const char name = "xyz"[axis];
  const std::uint32_t most_blocks = limits.device.architecture.max_grid()[axis];
  if (shape.grid[axis] == 0 || shape.block[axis] == 0)
    return refusal(Cause::shape, fmt::format("{}.{} is 0", shape.grid[axis] == 0 ? "grid" : "block", name),
                   "round the division up, and skip the launch where there is no work");
  if (shape.grid[axis] > most_blocks)
    return refusal(Cause::shape,
                   fmt::format("grid.{} is {}, over the limit of {}", name, shape.grid[axis], most_blocks),
                   "put the long dimension in x, or loop over it in the kernel");
  if (shape.block[axis] > max_block_extent[axis])
    return refusal(
        Cause::shape,
        fmt::format("block.{} is {}, over the limit of {}", name, shape.block[axis], max_block_extent[axis]),
        use_smaller_block);
  return std::nullopt;
}

std::optional<Refusal> find_bad_extent(const LaunchLimits& limits, const Shape& shape) {
  const bool is_too_large = shape.block[0] > max_block_threads || volume(shape.block) > max_block_threads;
  if (is_too_large && shape.blocks() != 0) {
    const bool looks_swapped = shape.blocks() <= max_block_threads && shape.blocks() % warp_size == 0 &&
                               !limits.is_block_an_argument;
    return refusal(
        Cause::shape,
        fmt::format("a block of {} threads is over the limit of {}", volume(shape.block), max_block_threads),
        looks_swapped
            ? fmt::format("the grid comes first in <<<grid, block>>>, and these two look swapped: write {}",
                          to_string(Shape{shape.block, shape.grid, shape.shared_bytes}))
            : use_smaller_block);
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (auto found = find_bad_axis(limits, shape, axis)) return found;
  }
  return std::nullopt;
}

std::optional<Refusal> find_too_much_shared(const LaunchLimits& limits, const Shape& shape) {
  if (std::int64_t{shape.shared_bytes} <= limits.most_dynamic_shared()) return std::nullopt;
  const int fixed = limits.resources.static_shared;
  const std::int64_t total = std::int64_t{fixed} + shape.shared_bytes;
  const std::string asked =
      fmt::format("a block asks for {} bytes of shared memory{}", total,
                  fixed == 0 ? "" : fmt::format(" ({} static and {} dynamic)", fixed, shape.shared_bytes));
  const int ceiling = limits.device.architecture.shared_per_block;
  if (total > ceiling)
    return refusal(Cause::shared_memory,
                   fmt::format("{}, and {} is the most on {}", asked, ceiling, limits.device.name),
                   "use smaller tiles");
  return refusal(
      Cause::shared_memory,
      fmt::format("{}, and {} is the most {}", asked, fixed + limits.most_dynamic_shared(),
                  limits.opted_in_shared < 0 ? "without opting in" : "that it opted in to"),
      fmt::format("first call cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, {})",
                  shape.shared_bytes));
}

}  // namespace

int LaunchLimits::most_dynamic_shared() const {
  if (opted_in_shared >= 0) return opted_in_shared;
  return std::min(shared_without_opt_in, device.architecture.shared_per_block) - resources.static_shared;
}

int LaunchLimits::resident_blocks(const Shape& shape) const {
  return device.sms * occupancy(device.architecture, resources, shape.block_threads(),
                                static_cast<int>(shape.shared_bytes))
                          .blocks_per_sm;
}

LaunchLimits limits_of(const Device& device, const Launch& launch) {
  const std::int64_t fixed = launch.resources.static_shared;
  const std::int64_t dynamic = launch.shape.shared_bytes;
  const auto opted_in = static_cast<int>(std::min(dynamic, device.architecture.shared_per_block - fixed));
  return {device, launch.resources, fixed + dynamic > shared_without_opt_in ? opted_in : -1,
          launch.cooperative, launch.cluster};
}

std::optional<Refusal> find_bad_cluster(const LaunchLimits& limits, const Shape& shape) {
  const std::uint64_t blocks = volume(limits.cluster);
  if (blocks > 1 && limits.device.architecture.capability < 90)
    return refusal(Cause::unsupported, limits.device.name + " has no thread block clusters",
                   "ask for clusters only where cudaDevAttrClusterLaunch is 1");
  if (blocks > limits.most_cluster_blocks)
    return refusal(
        Cause::cluster,
        fmt::format("a cluster of {} blocks is over the kernel's limit of {}", blocks,
                    limits.most_cluster_blocks),
        limits.most_cluster_blocks == largest_portable_cluster && blocks <= largest_cluster
            ? "first call cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1)"
            : "use smaller clusters");
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (shape.grid[axis] % std::max(limits.cluster[axis], 1U) != 0)
      return refusal(Cause::cluster,
                     fmt::format("grid.{} is not a multiple of the cluster's {} blocks", "xyz"[axis],
                                 limits.cluster[axis]),
                     "round the grid up to whole clusters");
  }
  return std::nullopt;
}

std::optional<Refusal> find_refusal(const LaunchLimits& limits, const Shape& shape) {
  const Architecture& sm = limits.device.architecture;
  const Resources& kernel = limits.resources;
  if (limits.is_cooperative && sm.capability < 60)
    return refusal(Cause::unsupported, limits.device.name + " has no cooperative launches",
                   "split the kernel where the grid synchronizes");
  if (auto found = find_bad_extent(limits, shape)) return found;
  if (auto found = find_bad_cluster(limits, shape)) return found;
  if (auto found = find_too_much_shared(limits, shape)) return found;
  const int threads = shape.block_threads();
  // A driver lowers max_threads to what the registers allow, so they are asked first.
  Resources unbounded = kernel;
  unbounded.max_threads = max_block_threads;
  const bool lacks_registers = occupancy(sm, unbounded, threads, 0).blocks_per_sm == 0;
  if (threads > kernel.max_threads &&
      (!lacks_registers || kernel.max_threads < largest_block(sm, unbounded, 0)))
    return refusal(Cause::shape,
                   fmt::format("a block of {} threads is over the kernel's __launch_bounds__ of {}", threads,
                               kernel.max_threads),
                   fmt::format("use at most {} threads per block, or raise the bound", kernel.max_threads));
  if (lacks_registers)
    return refusal(
        Cause::registers,
        fmt::format("{} threads with {} registers each need more than the {} that a block can have", threads,
                    kernel.registers, sm.registers_per_block),
        fmt::format("use at most {} threads per block, or add __launch_bounds__({})",
                    largest_block(sm, kernel, 0), threads));
  if (const int resident = limits.resident_blocks(shape);
      limits.is_cooperative && std::cmp_greater(shape.blocks(), resident))
    return refusal(
        Cause::residency,
        fmt::format("a cooperative launch needs all its {} blocks on the GPU at once, and only {} fit on {}",
                    shape.blocks(), resident, limits.device.name),
        use_resident_grid);
  return std::nullopt;
}

Finding refused_launch(const Launch& launch, const std::string& driver_says) {
  // The GPU's SMs are not known here, so the driver's word on residency stands.
  const Device device{launch.gpu, find_architecture(launch.capability)};
  if (const auto found = find_refusal({device, launch.resources, -1, false, launch.cluster}, launch.shape))
    return found->finding;
  return refusal(Cause::shape, "the driver refused the launch: " + driver_says,
                 launch.cooperative ? use_resident_grid : "check cudaGetLastError() after the launch")
      .finding;
}

}  // namespace warpfit
