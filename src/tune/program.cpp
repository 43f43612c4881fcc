#include "tune/program.hpp"

#include <algorithm>

#include "launch/signature.hpp"
#include "support/interrupt.hpp"

namespace warpfit {
namespace {

Outcome tune_or_explain(const Bench& bench, const Launch& original, const Launch& varied) {
  if (interrupted()) return {{}, "the search was interrupted"};
  if (varied.snapshots.empty()) return {{}, varied.obstacle};
  if (!bench.predicts && varied.capability / 10 != bench.device.architecture.capability / 10) {
    return {{}, fmt::format("its code is for the {} that it was captured on", varied.gpu)};
  }
  try {
    return {tune_launch(bench, original, varied)};
  } catch (const FaultyLaunch& fault) {
    return {{}, "it is faulty as it stands", {fault.finding()}};
  } catch (const LaunchFailure& failure) {
    return {{},
            fmt::format("a shape that had passed now {}; is the GPU shared?", verdict_on(failure).reason)};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

// A constant may be a template argument, so symbols can differ. Launches of one name pair up by size.
const Launch* counterpart(const Launch& launch, const std::vector<Launch>& own,
                          const std::vector<Launch>& others) {
  const auto namesakes = [&](const std::vector<Launch>& launches) {
    std::vector<const Launch*> found;
    for (const Launch& other : launches) {
      if (other.label == launch.label &&
          parse_signature(other.symbol).name == parse_signature(launch.symbol).name)
        found.push_back(&other);
    }
    std::ranges::stable_sort(
        found, {}, [](const Launch* other) { return std::pair(other->shape.threads(), other->symbol); });
    return found;
  };
  const auto ours = namesakes(own);
  const auto theirs = namesakes(others);
  return ours.size() == theirs.size() ? theirs[std::ranges::find(ours, &launch) - ours.begin()] : nullptr;
}

double speedup_of(const std::vector<Launch>& launches, const std::vector<Outcome>& outcomes) {
  double before = 0;
  double after = 0;
  for (std::size_t index = 0; index < launches.size(); ++index) {
    const auto& tuning = outcomes[index].tuning;
    if (!tuning) continue;
    const double microseconds =
        static_cast<double>(launches[index].count) * tuning->duel.original_microseconds;
    before += microseconds;
    after += microseconds / tuning->duel.speedup.value;
  }
  return after > 0 ? before / after : 1;
}

}  // namespace

ProgramTuning tune_program(const Bench& bench, const std::vector<Launch>& launches,
                           const std::vector<Variant>& variants,
                           const std::function<void(const Launch&, const std::string& setting)>& on_start) {
  ProgramTuning best;
  for (const Launch& launch : launches) {
    on_start(launch, "");
    best.outcomes.push_back(tune_or_explain(bench, launch, launch));
  }
  const std::vector<Outcome> unvaried = best.outcomes;
  double speedup_to_beat = 1.01 * speedup_of(launches, unvaried);

  for (const Variant& variant : variants) {
    VariantResult& result = best.variants.emplace_back(VariantResult{variant.setting, 0, variant.failure});
    std::vector<Outcome> outcomes;
    for (std::size_t index = 0; index < launches.size() && result.failure.empty(); ++index) {
      const Launch& launch = launches[index];
      const Launch* varied = counterpart(launch, launches, variant.launches);
      on_start(launch, variant.setting);
      outcomes.push_back(!unvaried[index].tuning
                             ? Outcome{{}, "cannot be checked; leave it out with --kernel"}
                         : varied == nullptr ? Outcome{{}, "this build launches it otherwise, or not at all"}
                                             : tune_or_explain(bench, launch, *varied));
      if (!outcomes.back().tuning)
        result.failure = parse_signature(launch.symbol).name + ": " + outcomes.back().obstacle;
    }
    if (!result.failure.empty()) continue;
    result.speedup = speedup_of(launches, outcomes);
    const bool gains =
        std::ranges::any_of(outcomes, [](const Outcome& outcome) { return outcome.tuning->duel.is_gain(); });
    if (!gains || result.speedup <= speedup_to_beat) continue;
    speedup_to_beat = result.speedup;
    best.outcomes = std::move(outcomes);
    best.setting = variant.setting;
  }
  return best;
}

}  // namespace warpfit
