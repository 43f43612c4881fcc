#include "tune/reordering.hpp"

#include <algorithm>

#include "ptx/exact_arithmetic.hpp"
#include "trace/capture.hpp"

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
