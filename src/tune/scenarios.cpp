#include "tune/scenarios.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "support/arithmetic.hpp"

namespace warpfit {
namespace {

// Smaller integer spans tend to hold sizes, flags and counters, which a kernel must be able to trust.
constexpr std::uint64_t large_span_bytes = 1024;

Fill fill_for(const SpanProfile& profile, Perturbation perturbation) {
  if (profile.write_only) return Fill::noise;
  if (perturbation == Perturbation::outputs_only) return Fill::captured;
  const bool fills_zeros = perturbation <= Perturbation::zeros_and_integers;
  if (profile.is_float()) {
    // In a struct, a zero may be an integer.
    return fills_zeros && profile.span.declared != Element::unknown ? Fill::jitter_zeros : Fill::jitter;
  }
  if (!fills_zeros || !profile.monotonous) return Fill::captured;
  const bool may_be_floats = profile.all_zero && profile.element == Element::unknown;
  return may_be_floats && perturbation == Perturbation::untyped_zeros_as_floats ? Fill::noise : Fill::nudge;
}

}  // namespace

Element guess_element(const Census& census, bool may_hold_halves) {
  // A pair of 16-bit floats looks like one float, and a tolerance would then hide errors in the lower one.
  if (may_hold_halves || census.nonzero_words == 0) return Element::unknown;
  const auto nearly_all = [&](std::uint64_t words) { return 100 * words >= 98 * census.nonzero_words; };
  if (nearly_all(census.doubles) && 10 * census.float_pairs < 9 * census.nonzero_words) return Element::f64;
  return census.floats > 20 * census.oddities && 4 * census.floats >= census.nonzero_words ? Element::f32
                                                                                           : Element::unknown;
}

std::vector<SpanProfile> profile_spans(const Code& code, const std::vector<Census>& census) {
  const bool may_hold_halves =
      boost::icontains(code.symbol, "half") || boost::icontains(code.symbol, "bfloat");
  const std::vector<std::uint64_t> counts = counts_in(code.symbol, code.snapshot);
  std::vector<SpanProfile> profiles;
  for (const Span& span : spans_of(code.symbol, code.snapshot)) {
    const Census& seen = census.at(profiles.size());
    SpanProfile& profile = profiles.emplace_back(SpanProfile{span, span.declared});
    profile.keep = span.is_guard() || (span.declared == Element::unknown && seen.pointers != 0);
    if (profile.keep) continue;
    if (span.declared == Element::unknown) profile.element = guess_element(seen, may_hold_halves);
    profile.all_zero = seen.nonzero_words == 0;
    profile.monotonous =
        span.range.bytes >= large_span_bytes && 100 * seen.varied_words <= span.range.words();
    for (const std::uint64_t count : counts) {
      const std::uint64_t end = divide_up(count * format_of(profile.element).bits, 64);
      if (end <= span.range.words()) profile.inner_end = std::max(profile.inner_end, end);
    }
  }
  return profiles;
}

Scenario captured_scenario(const std::vector<SpanProfile>& profiles) {
  Scenario scenario;
  for (const SpanProfile& profile : profiles) {
    scenario.push_back(
        {profile.element, profile.span.is_guard() ? Fill::noise : Fill::captured, mix(scenario.size())});
  }
  return scenario;
}

Scenario probe_scenario(const std::vector<SpanProfile>& profiles, std::size_t probed) {
  Scenario scenario = captured_scenario(profiles);
  const SpanProfile& profile = profiles[probed];
  scenario[probed].fill = !profile.is_float()                         ? Fill::flip
                          : profile.span.declared == Element::unknown ? Fill::jitter
                                                                      : Fill::jitter_zeros;
  return scenario;
}

Scenario disturbed_scenario(const std::vector<SpanProfile>& profiles, Perturbation perturbation) {
  Scenario scenario = captured_scenario(profiles);
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    if (!profiles[index].keep) scenario[index].fill = fill_for(profiles[index], perturbation);
  }
  return scenario;
}

Scenario ends_scenario(const std::vector<SpanProfile>& profiles, Scenario disturbed) {
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    if (!profiles[index].is_float() || profiles[index].write_only) continue;
    disturbed[index].fill = Fill::keep_the_ends;
    disturbed[index].inner_end = profiles[index].inner_end;
  }
  return disturbed;
}

Scenario rotated_scenario(const std::vector<SpanProfile>& profiles, Scenario disturbed, std::uint64_t seed,
                          bool integers_too) {
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    const SpanProfile& profile = profiles[index];
    if (profile.keep) continue;
    Start& start = disturbed[index];
    start.seed = mix(start.seed + seed);
    if (profile.span.range.bytes < large_span_bytes || (!profile.is_float() && !integers_too)) continue;
    // A multiple of the common struct sizes keeps fields in their places.
    const std::uint64_t step = profile.span.declared == Element::unknown ? 120 : 1;
    start.rotation = round_down(start.seed % (profile.span.range.bytes / 8), step);
  }
  return disturbed;
}

}  // namespace warpfit
