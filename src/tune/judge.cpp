#include "tune/judge.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "support/arithmetic.hpp"

namespace warpfit {
namespace {

constexpr const char* likely_cause =
    "it may use a texture that is no argument, device malloc, or pointers to functions or variables";

}  // namespace

Verdict worse_of(const Verdict& a, const Verdict& b) {
  return std::tie(b.kind, b.error) > std::tie(a.kind, a.error) ? b : a;
}

Verdict verdict_on(const LaunchFailure& failure) {
  switch (failure.kind()) {
    case Failure::refused:
      return {Verdict::Kind::refused, fmt::format("is refused by the driver ({})", failure.what())};
    case Failure::crashed: return {Verdict::Kind::crashed, fmt::format("crashes ({})", failure.what())};
    default: return {Verdict::Kind::hung, fmt::format("hangs ({})", failure.what())};
  }
}

Verdict Judge::verdict_for(const std::vector<Difference>& differences, const Scenario& scenario) const {
  Verdict worst;
  for (std::size_t index = 0; index < spans_.size(); ++index) {
    const Difference& difference = differences.at(index);
    if (difference.differing == 0) continue;
    Verdict verdict{Verdict::Kind::close, "", difference.worst_error,
                    tolerance_for(scenario[index].element, replay_.tolerance, {}).relative};
    if (difference.wrong != 0) {
      const std::string place = describe(spans_[index], replay_.original.snapshot);
      std::tie(verdict.kind, verdict.reason) =
          spans_[index].is_guard() ? std::pair{Verdict::Kind::writes_outside, "writes to " + place}
          : difference.wrong == difference.unwritten
              ? std::pair{Verdict::Kind::skips_work, "leaves part of " + place + " unwritten"}
              : std::pair{Verdict::Kind::wrong, "gives different results in " + place};
    }
    worst = worse_of(worst, verdict);
  }
  return worst;
}

Judge::Judge(Replayer& replayer, const Replay& replay, const Miniature* miniature)
    : replayer_(replayer),
      replay_(replay),
      miniature_(miniature),
      spans_(spans_of(replay.original.symbol, replay.original.snapshot)) {
  try {
    const Baseline baseline = replayer_.baseline();
    profiles_ = profile_spans(replay.original, baseline.census);
    captured_ = captured_scenario(profiles_);
    check_original(baseline);
  } catch (const LaunchFailure& failure) {
    throw Error("its replay {}; {}", verdict_on(failure).reason, likely_cause);
  }
  find_outputs();
  choose_disturbance();
}

Verdict Judge::run(const Candidate& candidate, const Scenario& scenario) {
  try {
    return verdict_for(replayer_.compare(candidate, scenario, scenario), scenario);
  } catch (const LaunchFailure& failure) {
    return verdict_on(failure);
  }
}

bool Judge::original_repeats(const Scenario& scenario) {
  return run({replay_.shape, true}, scenario).passed();
}

void Judge::check_guards(const std::vector<Difference>& effect) const {
  for (std::size_t index = 0; index < spans_.size(); ++index) {
    if (!spans_[index].is_guard() || effect[index].changed == 0) continue;
    // Further out may lie a buffer that the capture missed.
    constexpr std::uint64_t allocation_alignment = 256;
    if (index == 0 || spans_[index - 1].range.end() != spans_[index].range.address ||
        effect[index].first_changed >= allocation_alignment) {
      throw Error("it writes to memory that none of its arguments points to");
    }
    Finding finding = illegal_address();
    finding.message =
        "the kernel writes past the end of " + describe(spans_[index - 1], replay_.original.snapshot);
    // A graph's node may have been captured before its input was made.
    if (replay_.original.snapshot.buffers[spans_[index - 1].buffer].after.empty())
      throw Error("its replay accesses memory out of bounds");
    throw FaultyLaunch(finding);
  }
}

// A buffer may end otherwise than in the program only if it also varies between replays.
void Judge::check_original(const Baseline& baseline) {
  std::set<int> unexplained(baseline.unlike_buffers.begin(), baseline.unlike_buffers.end());
  constexpr int most_runs = 8;
  for (int runs = 0; runs < most_runs && (runs < 2 || !unexplained.empty()); ++runs) {
    const std::vector<Difference> differences =
        replayer_.compare({replay_.shape, true}, captured_, captured_);
    check_guards(differences);
    if (const Verdict verdict = verdict_for(differences, captured_); !verdict.passed()) {
      throw Error("the original {} from run to run, so no launch can be checked against it{}", verdict.reason,
                  verdict.error > 0
                      ? fmt::format("; if a relative error of {:.1e} is only rounding, raise --tolerance",
                                    verdict.error)
                      : "");
    }
    for (std::size_t index = 0; index < spans_.size(); ++index) {
      if (differences[index].differing != 0) unexplained.erase(spans_[index].buffer);
    }
  }
  if (unexplained.empty()) return;
  const Span& span = *std::ranges::find(spans_, *unexplained.begin(), &Span::buffer);
  throw Error("its replay does not reproduce the program's results in {}; {}, or read out of bounds",
              describe(span, replay_.original.snapshot), likely_cause);
}

// An output is a span whose old content does not matter: changed, it still ends as before.
void Judge::find_outputs() {
  std::vector<std::size_t> unknown;
  for (std::size_t index = 0; index < spans_.size(); ++index) {
    if (!profiles_[index].keep && !spans_[index].is_const) unknown.push_back(index);
  }
  constexpr std::size_t most_probes = 16;
  std::ranges::stable_sort(unknown, {}, [&](std::size_t index) { return spans_[index].argument < 0; });
  unknown.resize(std::min(unknown.size(), most_probes));
  for (const std::size_t probed : unknown) {
    // A small change is safe to try on anything, but a running maximum forgets it too.
    Scenario noisy = captured_;
    noisy[probed].fill = Fill::noise;
    profiles_[probed].write_only =
        forgets(probe_scenario(profiles_, probed), probed) && forgets(noisy, probed);
  }
  // An earlier call's answer would make a change of rounding look like skipped work.
  for (const std::size_t probed : unknown) {
    if (profiles_[probed].write_only) captured_[probed].fill = Fill::noise;
  }
}

bool Judge::forgets(const Scenario& start, std::size_t span) {
  try {
    const auto differences = replayer_.compare({replay_.shape, true}, start, captured_);
    std::uint64_t consequences = 0;
    for (const Difference& difference : differences) consequences += difference.wrong;
    return differences[span].changed != 0 && consequences == differences[span].unwritten;
  } catch (const LaunchFailure&) {
    return false;
  }
}

void Judge::choose_disturbance() {
  std::vector<Difference> effect;
  for (const Perturbation perturbation :
       {Perturbation::untyped_zeros_as_floats, Perturbation::zeros_and_integers, Perturbation::floats_only,
        Perturbation::outputs_only}) {
    const Scenario scenario = disturbed_scenario(profiles_, perturbation);
    if (scenario == disturbed_) continue;
    disturbed_ = scenario;
    try {
      effect = replayer_.compare({replay_.shape, true}, scenario, scenario);
    } catch (const LaunchFailure&) {
      continue;
    }
    bool stays_inside = true;
    for (std::size_t index = 0; index < spans_.size(); ++index)
      stays_inside &= !spans_[index].is_guard() || effect[index].changed == 0;
    if (stays_inside && verdict_for(effect, scenario).passed()) break;
    effect.clear();
  }
  if (effect.empty())
    throw Error("it fails on any data but the captured, so a launch that skips work could go unnoticed");

  bool has_flat_input = false;
  bool has_telling_input = false;
  bool roles_known = true;
  for (std::size_t index = 0; index < spans_.size(); ++index) {
    const SpanProfile& profile = profiles_[index];
    if (profile.span.is_guard()) continue;
    const bool stays_zero =
        profile.all_zero && profile.monotonous &&
        (disturbed_[index].fill == Fill::captured || disturbed_[index].fill == Fill::jitter);
    if (!profile.write_only && !profile.keep && effect[index].changed == 0) {
      has_flat_input |= stays_zero;
      has_telling_input |= !stays_zero && profile.span.range.bytes > 8;
    }
    written_elements_ += effect[index].changed;
    if (profile.span.argument < 0) continue;
    roles_known &= profile.span.declared != Element::unknown;
    const std::uint64_t written = effect[index].changed * format_of(profile.element).bits / 8;
    bytes_moved_ += written + (profile.write_only ? 0 : written != 0 ? written : profile.span.range.bytes);
  }
  if (!roles_known || miniature_ != nullptr) bytes_moved_ = 0;
  if (has_flat_input && !has_telling_input) {
    throw Error("its input is all zero and it fails on other data, so a wrong launch could go unnoticed");
  }
}

Verdict Judge::screen(const Shape& shape) {
  Verdict verdict = run({own(shape)}, disturbed_);
  if (verdict.kind != Verdict::Kind::close) return verdict;
  const Scenario ends = ends_scenario(profiles_, disturbed_);
  if (!ends_usable_) ends_usable_ = original_repeats(ends);
  return *ends_usable_ ? worse_of(verdict, run({own(shape)}, ends)) : verdict;
}

// With few results, as of a maximum, a lost item changes nothing unless it happens to decide them.
Verdict Judge::run_rotations(const Shape& shape) {
  const int rounds = has_few_results() ? 40 : 2;
  Verdict worst;
  bool integers_too = has_few_results();
  for (int round = 1; round <= rounds && worst.passed(); ++round) {
    const Scenario scenario = rotated_scenario(profiles_, disturbed_, round, integers_too);
    const Verdict verdict = run({own(shape)}, scenario);
    if (verdict.passed() || original_repeats(scenario)) {
      worst = worse_of(worst, verdict);
    } else if (!std::exchange(integers_too, false)) {
      break;
    }
  }
  return worst;
}

Verdict Judge::confirm(const Shape& shape) {
  Verdict worst = screen(shape);
  // A race shows only now and then.
  constexpr int runs = 3;
  for (int done = 0; done < runs && worst.passed(); ++done)
    worst = worse_of(worst, run({own(shape)}, captured_));
  return worst.passed() ? worse_of(worst, run_rotations(shape)) : worst;
}

bool Judge::needs_spare_threads(std::size_t axis) {
  Shape tight = replay_.shape;
  const std::uint64_t block = tight.block[axis];
  const std::uint64_t threads = block * --tight.grid[axis];
  ArgumentOverrides filling;
  for (const auto& [index, value] : integers_in(replay_.original.symbol, replay_.original.snapshot)) {
    if (value > threads && value <= threads + block) filling.emplace_back(index, threads);
  }
  // Where several counts fit, some may belong to another axis, which then keeps its grid and does no harm.
  return threads != 0 && !filling.empty() && !run({tight, false, filling}, disturbed_).passed();
}

std::map<std::uint64_t, std::vector<int>, std::greater<>> Judge::arguments_by_count() const {
  constexpr std::size_t most_counts = 4;
  const Code& code = replay_.original;
  const std::vector<std::uint64_t> counts = counts_in(code.symbol, code.snapshot);
  const std::map<int, std::uint64_t> varied = integers_in(replay_.varied.symbol, replay_.varied.snapshot);
  std::map<std::uint64_t, std::vector<int>, std::greater<>> arguments;
  for (const auto& [index, value] : integers_in(code.symbol, code.snapshot)) {
    if (std::ranges::count(counts, value) != 0 && varied.contains(index) && varied.at(index) == value)
      arguments[value].push_back(index);
  }
  while (arguments.size() > most_counts) arguments.erase(std::prev(arguments.end()));
  return arguments;
}

// Arguments that the original fails on itself tell nothing.
Verdict Judge::run_with(const Shape& shape, const ArgumentOverrides& overrides, const std::string& change) {
  Verdict verdict = run({own(shape), false, overrides}, disturbed_);
  if (verdict.passed()) return verdict;
  if (!run({replay_.shape, true, overrides}, disturbed_).passed()) return {};
  verdict.reason += " where " + change;
  return verdict;
}

Verdict Judge::run_with_count(const Shape& shape, const std::vector<int>& arguments, std::uint64_t count) {
  ArgumentOverrides overrides;
  for (const int index : arguments) overrides.emplace_back(index, count);
  return run_with(shape, overrides, fmt::format("argument {} is {}", arguments[0] + 1, count));
}

Verdict Judge::confirm_at_other_sizes(const Shape& shape, const std::vector<std::uint64_t>& steps) {
  Verdict worst;
  for (const auto& [count, arguments] : arguments_by_count()) {
    for (const std::uint64_t step : steps) {
      if (count > step && worst.passed())
        worst = worse_of(worst, run_with_count(shape, arguments, count - step));
    }
  }
  return worst;
}

Verdict Judge::confirm_at_edges(const Shape& shape) {
  const auto counts = arguments_by_count();
  Verdict worst;
  ArgumentOverrides shifted;
  for (const auto& [count, arguments] : counts) {
    const std::uint64_t tile = divide_up<std::uint64_t>(replay_.shape.threads(), own(shape).blocks());
    for (const std::uint64_t edge : std::set<std::uint64_t>{0, 1, tile - 1, count - 1}) {
      if (edge < count && worst.passed()) worst = worse_of(worst, run_with_count(shape, arguments, edge));
    }
    for (const int index : count == counts.begin()->first ? arguments : std::vector<int>{})
      shifted.emplace_back(index, count - 1);
  }
  if (shifted.empty() || !worst.passed()) return worst;
  for (const Span& span : spans_) {
    const std::uint64_t bytes = format_of(span.declared).bits / 8;
    if (span.argument >= 0 && span.declared != Element::unknown && span.range.bytes > 16 * bytes &&
        replay_.original.snapshot.buffers[span.buffer].kind != MemoryKind::variable)
      shifted.emplace_back(span.argument, span.range.address + bytes);
  }
  return worse_of(worst, run_with(shape, shifted, "its pointers are not aligned"));
}

}  // namespace warpfit
