#include "tune/stage.hpp"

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

Stage::Stage(const Bench& bench, const Launch& original, const Launch& varied, std::size_t snapshot)
    : bench_(bench),
      original_(original),
      varied_(varied),
      snapshot_(snapshot),
      replay_(bench.replay_of(original, varied, snapshot)),
      replayer_(bench.open(replay_, original, varied)) {
  if (bench.miniature) try_miniature();
  if (!miniature_) judge_.emplace(*replayer_, replay_, nullptr);
}

// Where it gives nothing to hold a candidate against, the real launch may.
void Stage::try_miniature() {
  try {
    miniature_ = bench_.miniature(original_, varied_, snapshot_);
    if (!miniature_) return;
    small_replay_ = bench_.replay_of(miniature_->original, miniature_->varied, 0);
    small_replayer_ = bench_.open(small_replay_, miniature_->original, miniature_->varied);
    if (!judge_.emplace(*small_replayer_, small_replay_, &*miniature_).original_has_effect())
      miniature_.reset();
  } catch (const Error&) {
    miniature_.reset();
  }
}

std::optional<bool> Stage::only_reorders(const Shape& shape) const {
  if (bench_.module_of(original_) == nullptr || bench_.module_of(varied_) == nullptr) return std::nullopt;
  const std::size_t snapshot = miniature_ ? 0 : snapshot_;
  const Launch exact_original =
      with_exact_arithmetic(bench_, miniature_ ? miniature_->original : original_, snapshot);
  const Launch exact_varied =
      with_exact_arithmetic(bench_, miniature_ ? miniature_->varied : varied_, snapshot);
  const Replay replay = bench_.replay_of(exact_original, exact_varied, 0);
  try {
    const std::unique_ptr<Replayer> replayer = bench_.open(replay, exact_original, exact_varied);
    // This sets the time after which a kernel counts as hung.
    replayer->baseline();
    for (const Scenario& scenario : judge_->scenarios()) {
      const auto is_the_same = [&](const Candidate& candidate) {
        return std::ranges::all_of(replayer->compare(candidate, scenario, scenario),
                                   [](const Difference& difference) { return difference.differing == 0; });
      };
      if (!is_the_same({miniature_ ? miniature_->shape_for(shape) : shape}))
        return is_the_same({replay.shape, true}) ? std::optional(false) : std::nullopt;
    }
    return true;
  } catch (const Error&) {
    // A kernel may take an index or the end of a loop from its floats.
    return std::nullopt;
  }
}

}  // namespace warpfit
