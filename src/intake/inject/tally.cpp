#include "intake/inject/tally.hpp"

#include <cupti.h>

#include "driver/survey_kernel.hpp"

namespace warpfit::inject {
namespace {

Dim3 extent(std::uint32_t x, std::uint32_t y, std::uint32_t z) { return {x, y, z}; }

}  // namespace

void Tally::add_records(std::uint8_t* buffer, std::size_t bytes) {
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, bytes, &record) == CUPTI_SUCCESS;) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel10*>(record);
    if (kernel.name == nullptr || std::string_view(kernel.name) == driver::survey_kernel_name) continue;
    const Shape shape{extent(kernel.gridX, kernel.gridY, kernel.gridZ),
                      extent(kernel.blockX, kernel.blockY, kernel.blockZ),
                      static_cast<std::uint32_t>(kernel.dynamicSharedMemory)};
    Launch& launch = groups_[{kernel.name, shape}];
    if (launch.count++ == 0) {
      launch.symbol = kernel.name;
      launch.shape = shape;
      launch.resources = {kernel.registersPerThread, kernel.staticSharedMemory};
    }
    if (kernel.end > kernel.start)
      launch.total_microseconds += static_cast<double>(kernel.end - kernel.start) / 1e3;
    if (kernel.graphId != 0) launch.obstacle = "it is launched inside a CUDA graph";
  }
}

std::vector<Launch> Tally::launches() const {
  std::vector<Launch> launches;
  launches.reserve(groups_.size());
  for (const auto& [key, launch] : groups_) launches.push_back(launch);
  return launches;
}

}  // namespace warpfit::inject
