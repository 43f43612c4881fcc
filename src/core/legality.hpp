#pragma once

#include "core/launch.hpp"

namespace warpfit {

inline constexpr std::uint32_t largest_portable_cluster = 8;
inline constexpr std::uint32_t largest_cluster = 16;

// All that decides whether a GPU accepts a launch, but for its shape.
struct LaunchLimits {
  const Device& device;
  Resources resources;
  int opted_in_shared = -1;  // cudaFuncAttributeMaxDynamicSharedMemorySize, if it was set
  bool is_cooperative = false;
  Dim3 cluster{1, 1, 1};
  bool is_block_an_argument = false;  // so that it was sized by the data
  std::uint32_t most_cluster_blocks = largest_cluster;

  int most_dynamic_shared() const;

  // How many blocks of this shape the GPU holds at once.
  int resident_blocks(const Shape& shape) const;
};

// That the launch ran shows that it had opted in to its shared memory.
LaunchLimits limits_of(const Device& device, const Launch& launch);

struct Refusal {
  enum class Cause : std::uint8_t { shape, registers, shared_memory, residency, cluster, unsupported } cause;
  Finding finding;
};

std::optional<Refusal> find_bad_cluster(const LaunchLimits& limits, const Shape& shape);
std::optional<Refusal> find_refusal(const LaunchLimits& limits, const Shape& shape);

// For a launch that the driver refused with `driver_says`.
Finding refused_launch(const Launch& launch, const std::string& driver_says);

}  // namespace warpfit
