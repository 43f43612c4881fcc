#include "tune/bench.hpp"

#include <algorithm>
#include <cmath>

#include "ptx/exact_arithmetic.hpp"
#include "trace/capture.hpp"
#include "tune/timing.hpp"

namespace warpfit {
namespace {

// The driver takes PTX where it takes a cubin.
Launch with_exact_arithmetic(const Bench& bench, const Launch& launch, std::size_t snapshot) {
  Launch exact = launch;
  exact.snapshots = {launch.snapshots.at(snapshot)};
  const std::string name = "exact-" + exact.snapshots[0].ptx;
  if (const fs::path file = blob_path(bench.directory, name); !fs::exists(file))
    write_file(file, ptx::with_exact_arithmetic(*bench.module_of(exact)));
  exact.snapshots[0].cubin = exact.snapshots[0].ptx = name;
  return exact;
}

}  // namespace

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

std::optional<bool> only_reorders(const Bench& bench, const Launch& original, const Launch& varied,
                                  std::size_t snapshot, const Shape& shape,
                                  const std::vector<Scenario>& scenarios) {
  if (bench.module_of(original) == nullptr || bench.module_of(varied) == nullptr) return std::nullopt;
  const Launch exact_original = with_exact_arithmetic(bench, original, snapshot);
  const Launch exact_varied = with_exact_arithmetic(bench, varied, snapshot);
  const Replay replay = bench.replay_of(exact_original, exact_varied, 0);
  try {
    const std::unique_ptr<Replayer> replayer = bench.open(replay, exact_original, exact_varied);
    // This sets the time after which a kernel counts as hung.
    replayer->baseline();
    for (const Scenario& scenario : scenarios) {
      const auto is_the_same = [&](const Candidate& candidate) {
        return std::ranges::all_of(replayer->compare(candidate, scenario, scenario),
                                   [](const Difference& difference) { return difference.differing == 0; });
      };
      if (!is_the_same({shape}))
        return is_the_same({original.shape, true}) ? std::optional(false) : std::nullopt;
    }
    return true;
  } catch (const Error&) {
    // A kernel may take an index or the end of a loop from its floats.
    return std::nullopt;
  }
}

}  // namespace warpfit
