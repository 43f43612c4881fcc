#include "vgpu/launch_times.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/counts/profiler.hpp"
#include "core/residency.hpp"
#include "vgpu/gpu.hpp"
#include "vgpu/optimised_code.hpp"

namespace warpfit::vgpu {
namespace {

std::vector<std::byte> without_pointers(std::vector<std::byte> parameters) {
  for (std::uint64_t offset = 0, word = 0; offset + sizeof word <= parameters.size(); offset += sizeof word) {
    std::memcpy(&word, &parameters[offset], sizeof word);
    if (gpu().memory.near(word) != nullptr) std::memset(&parameters[offset], 0, sizeof word);
  }
  return parameters;
}

double time_of(const Kernel& kernel, const Shape& shape, const Work& work) {
  return predict(gpu().speeds, work, residency_of(gpu().device, kernel.resources, shape)).microseconds;
}

std::optional<double> time_of_sample(const Kernel& kernel, const exec::Program& program,
                                     const exec::Job& job) {
  constexpr std::uint64_t most_instructions = 1'000'000;
  // What it allocates or launches could not be undone, and its blocks may need each other.
  if (program.has_heap_call || job.grid_workspace != 0) return std::nullopt;
  exec::Job own{program, job.memory, job.shape, job.parameters, job.sms, job.resident_blocks};
  std::tie(own.instruction_limit, own.cluster, own.is_cluster_explicit) =
      std::tie(most_instructions, job.cluster, job.is_cluster_explicit);
  try {
    return time_of(
        kernel, job.shape,
        counts::profile_sample(own, {gpu().speeds, kernel.resources, gpu().request.library_roots}).work);
  } catch (const counts::Failed&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<double> LaunchTimes::count(const Kernel& kernel, const exec::Job& job) {
  constexpr std::size_t most_counted = 8;
  const auto [entry, is_new] = kernels_.try_emplace(&kernel);
  auto& [optimised, counted] = entry->second;
  if (is_new && kernel.image->module->is_debug && !kernel.optimised_ptx.empty())
    optimised = optimised_program(kernel);
  const std::vector<std::byte> scalars = without_pointers(job.parameters);
  const auto size_ratio = [&](const Counted& other) {
    return static_cast<double>(job.shape.threads()) / static_cast<double>(other.shape.threads());
  };
  const auto nearest = std::ranges::min_element(counted, {}, [&](const Counted& other) {
    return std::tuple(other.shape != job.shape, std::abs(std::log(size_ratio(other))),
                      other.scalars != scalars);
  });
  const bool is_known =
      nearest != counted.end() && nearest->shape == job.shape && nearest->scalars == scalars;
  if (!is_known && counted.size() < most_counted) {
    counted.push_back(
        {job.shape, scalars, time_of_sample(kernel, optimised ? *optimised : job.program, job)});
    return counted.back().microseconds;
  }
  if (!nearest->microseconds) return std::nullopt;
  const double fixed = gpu().speeds.launch_microseconds;
  return fixed + size_ratio(*nearest) * (*nearest->microseconds - fixed);
}

double LaunchTimes::from_instructions(const Kernel& kernel, const Shape& shape,
                                      std::uint64_t warp_instructions) {
  constexpr double cycles_of_a_step = 4;
  const auto instructions = static_cast<double>(warp_instructions);
  const auto warps = static_cast<double>(shape.blocks() * divide_up(shape.block_threads(), warp_size));
  return time_of(kernel, shape,
                 {.issue_slots = instructions, .chain = {cycles_of_a_step * instructions / warps}});
}

}  // namespace warpfit::vgpu
