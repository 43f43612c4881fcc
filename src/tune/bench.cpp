#include "tune/bench.hpp"

#include <algorithm>
#include <cmath>

#include "trace/capture.hpp"
#include "tune/timing.hpp"

namespace warpfit {

const ptx::Module* Bench::module_of(const Launch& launch) const {
  if (launch.snapshots.empty() || launch.snapshots[0].ptx.empty()) return nullptr;
  const auto [module, is_new] = modules.try_emplace(launch.snapshots[0].ptx);
  if (is_new) module->second = ptx::parse_module(read_file(blob_path(directory, module->first)));
  return module->second.get();
}

std::optional<ptx::Indexing> Bench::indexing_of(const Launch& launch, bool knows_its_block) const {
  const ptx::Module* const module = module_of(launch);
  if (module == nullptr) return std::nullopt;
  return ptx::indexing_of(*module, launch.symbol, knows_its_block ? launch.shape.block : Dim3{});
}

bool Bench::prints(const Launch& launch) const {
  if (const auto indexing = indexing_of(launch)) return indexing->prints;
  return !launch.snapshots.empty() &&
         read_file(blob_path(directory, launch.snapshots[0].cubin)).find("vprintf") != std::string::npos;
}

Replay Bench::replay_of(const Launch& original, const Launch& varied, std::size_t snapshot) const {
  return {directory,
          {original.symbol, original.snapshots.at(snapshot)},
          {varied.symbol, varied.snapshots.at(snapshot)},
          original.shape,
          original.cluster,
          original.cooperative,
          options.tolerance};
}

Cache cache_as_in_program(const Bench& bench, Replayer& replayer, const Launch& launch) {
  if (bench.options.warm_cache) return Cache::warm;
  if (bench.predicts || launch.totals.microseconds == 0) return Cache::flushed;
  const double in_program = launch.totals.mean_microseconds();
  if (in_program > long_kernel_microseconds) return Cache::flushed;
  Cache nearest = Cache::flushed;
  double least_error = std::numeric_limits<double>::infinity();
  // A launch that waits for its blocks to start takes as long in each state. One that repeats is then taken
  // to loop.
  for (const Cache cache : {Cache::repeated, Cache::warm, Cache::flushed}) {
    if (cache == Cache::repeated && launch.totals.count == 1) continue;
    try {
      const double microseconds = median(replayer.time({{launch.shape, true}}, 5, cache)[0]);
      const double error = std::abs(microseconds - in_program);
      if (error + 0.04 * in_program + 0.4 < least_error)
        std::tie(nearest, least_error) = std::tie(cache, error);
    } catch (const LaunchFailure&) {
      // A kernel that appends to its output cannot run twice without a restore.
      if (cache != Cache::repeated) throw;
    }
  }
  return nearest;
}

}  // namespace warpfit
