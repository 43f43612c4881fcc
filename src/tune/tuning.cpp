#include "tune/tuning.hpp"

#include <set>

#include "support/interrupt.hpp"
#include "tune/explore.hpp"
#include "tune/learn.hpp"

namespace warpfit {
namespace {

// One snapshot, ready to judge shapes on.
struct Stage {
  Stage(const Bench& bench, const Launch& original, const Launch& varied, std::size_t snapshot,
        int block_argument)
      : replay{bench.directory,
               {original.symbol, original.snapshots.at(snapshot)},
               {varied.symbol, varied.snapshots.at(snapshot)},
               original.shape,
               original.cluster,
               original.cooperative,
               bench.options.warm_cache,
               bench.options.tolerance,
               block_argument},
        replayer(bench.open(replay, original, varied)),
        judge(*replayer, replay) {}

  Replay replay;
  std::unique_ptr<Replayer> replayer;
  Judge judge;
};

class Tuner {
 public:
  Tuner(const Bench& bench, const Launch& original, const Launch& varied, int block_argument = -1)
      : bench_(bench),
        original_(original),
        varied_(varied),
        stage_(bench, original, varied, 0, block_argument),
        trials_(*stage_.replayer, stage_.judge, bench.observer) {}

  Tuning tune() {
    if (!stage_.judge.original_has_effect())
      throw Error("it changes no memory, so every launch would look right");
    if (const Verdict own = trials_.attempt(varied_.shape).verdict; !own.passed()) {
      throw Error("with its own shape it {}{}", own.reason,
                  is_original(varied_.shape) ? " from run to run" : "");
    }
    Space space{bench_.device, varied_};
    space.usage = learn_usage(space, trials_);
    if (bench_.predicts)
      trials_.screen_only_leaders([&](const Shape& shape) { return inspect(shape, false); });
    explore(space, trials_);

    // Lost items show in a sum's rounding, but a maximum stays the same to the bit.
    const auto rounds_otherwise = [](const Trial& trial) {
      return trial.verdict.kind == Verdict::Kind::close;
    };
    if (stage_.judge.has_few_results() && std::ranges::none_of(trials_.all(), rounds_otherwise))
      confirm_each_block();
    Tuning tuning = choose();
    tuning.usage = describe(space.usage, varied_.shape);
    tuning.block_argument = stage_.replay.block_argument;
    tuning.has_free_grid = space.usage.first_free_axis() >= 0;
    tuning.trials.assign(trials_.all().begin(), trials_.all().end());
    if (needs_power_of_two(trials_.all(), varied_.shape))
      tuning.notes.emplace_back("works only where the block size is a power of two");
    if (trials_.workers_lost() >= most_workers_lost) {
      tuning.notes.push_back(
          fmt::format("the search ended after {} crashes or hangs", trials_.workers_lost()));
    }
    if (interrupted()) tuning.notes.emplace_back("interrupted: this is the best so far");
    // Above the memory's bandwidth, the kernel cannot have read all of its buffers.
    const double gb_per_second =
        static_cast<double>(stage_.judge.bytes_moved()) / tuning.duel.challenger_microseconds / 1e3;
    if (gb_per_second <= bench_.device.gb_per_second) tuning.bytes_moved = stage_.judge.bytes_moved();
    return tuning;
  }

 private:
  bool is_original(const Shape& shape) const { return &varied_ == &original_ && shape == original_.shape; }

  // The program launched this kernel and shape with other arguments too, and the line to paste serves both.
  Verdict confirm_on_other_arguments(const Shape& shape) {
    if (original_.snapshots.size() < 2) return {};
    try {
      if (varied_.snapshots.size() < 2) throw Error("this build did not make that launch");
      if (!other_stage_) other_stage_.emplace(bench_, original_, varied_, 1, stage_.replay.block_argument);
    } catch (const Error& error) {
      return {Verdict::Kind::wrong,
              fmt::format("cannot be checked on the kernel's later arguments ({})", error.what())};
    }
    Verdict verdict = other_stage_->judge.confirm(shape);
    if (!verdict.passed()) verdict.reason += ", with the kernel's later arguments";
    return verdict;
  }

  Verdict inspect(const Shape& shape, bool is_pick) const {
    return bench_.inspect ? bench_.inspect(original_, varied_, shape, stage_.replay.block_argument, is_pick)
                          : Verdict{};
  }

  Verdict confirm(const Shape& shape, bool is_pick) {
    Verdict match = stage_.judge.confirm(shape);
    if (match.passed()) match = worse_of(match, confirm_on_other_arguments(shape));
    if (match.passed() && is_pick) match = worse_of(match, inspect(shape, true));
    if (!match.passed()) trials_.reject(shape, match);
    return match;
  }

  // For where screening is no guide. Shapes tend to fail by their block.
  void confirm_each_block() {
    for (const Trial& trial : trials_.ranking()) {
      if (bench_.predicts || interrupted() || trials_.workers_lost() >= most_workers_lost) return;
      if (is_original(trial.shape) || cleared_blocks_.contains(trial.shape.block)) continue;
      if (confirm(trial.shape, false).passed()) cleared_blocks_.insert(trial.shape.block);
    }
  }

  Tuning choose() {
    constexpr int most_picks = 8;
    for (int pick = 1; pick <= most_picks && !trials_.screened_ranking().empty(); ++pick) {
      const Shape shape =
          pick < most_picks ? race(*stage_.replayer, trials_.screened_ranking()).front() : varied_.shape;
      if (is_original(shape)) break;
      const Duel result = duel(*stage_.replayer, original_.shape, shape);
      if (&varied_ == &original_ && !result.is_gain()) break;
      if (const Verdict match = confirm(shape, true); match.passed())
        return {shape, varied_.resources, result, match};
      confirm_each_block();
    }
    if (&varied_ != &original_) throw Error("it {}", trials_.find(varied_.shape)->verdict.reason);
    const double microseconds = trials_.find(original_.shape)->microseconds;
    return {original_.shape, original_.resources, {microseconds, microseconds}};
  }

  const Bench& bench_;
  const Launch& original_;
  const Launch& varied_;
  Stage stage_;
  std::optional<Stage> other_stage_;
  Trials trials_;
  std::set<Dim3> cleared_blocks_;
};

bool passed_with_a_narrower_block(const Tuning& tuning, const Shape& own) {
  return std::ranges::any_of(tuning.trials, [&](const Trial& trial) {
    return trial.is_screened && trial.verdict.passed() && trial.shape.block[0] < own.block[0];
  });
}

}  // namespace

Tuning tune_launch(const Bench& bench, const Launch& original, const Launch& varied) {
  Tuning best = Tuner(bench, original, varied).tune();
  const std::uint32_t width = varied.shape.block[0];
  if (width < warp_size || passed_with_a_narrower_block(best, varied.shape)) return best;
  // Some kernels take their block size as an argument, instead of reading blockDim.
  for (const int argument : arguments_equal_to(width, varied.symbol, varied.snapshots.front())) {
    if (interrupted()) break;
    try {
      Tuning tied = Tuner(bench, original, varied, argument).tune();
      if (tied.best.block[0] != width && tied.duel.speedup.low > best.duel.speedup.high)
        best = std::move(tied);
    } catch (const Error& error) {
      best.notes.push_back(fmt::format("argument {} may be the block size, but was not searched: {}",
                                       argument + 1, error.what()));
    }
  }
  return best;
}

}  // namespace warpfit
