#pragma once

#include <vector>

#include "replay/layout.hpp"
#include "replay/replayer.hpp"

// Captured memory can hide a wrong launch: the output may already hold the answer, and zeros add up to zero
// whichever are left out. These are the start states that bring such faults to light.
namespace warpfit {

struct SpanProfile {
  Span span;
  Element element = Element::unknown;
  bool keep = false;  // holds pointers, or is a guard
  bool all_zero = false;
  bool monotonous = false;  // large, and nearly the same throughout
  bool write_only = false;  // the kernel overwrites it, whatever it held
  std::uint64_t inner_end = 0;

  bool is_float() const { return format_of(element).is_float(); }
};

// From what memory looks like.
Element guess_element(const Census& census, bool may_hold_halves);

// Everything but `write_only`, which takes a run to find.
std::vector<SpanProfile> profile_spans(const Code& code, const std::vector<Census>& census);

Scenario captured_scenario(const std::vector<SpanProfile>& profiles);

// Captured memory with one span changed.
Scenario probe_scenario(const std::vector<SpanProfile>& profiles, std::size_t probed);

// From the most telling to the gentlest. A kernel may take its data for indices or sentinels, and then
// survives only the gentler ones.
enum class Perturbation { untyped_zeros_as_floats, zeros_and_integers, floats_only, outputs_only };

Scenario disturbed_scenario(const std::vector<SpanProfile>& profiles, Perturbation perturbation);

// Floats are zero except at their ends, so that a few lost items exceed the tolerance of a long sum.
Scenario ends_scenario(const std::vector<SpanProfile>& profiles, Scenario disturbed);

// The same data in other places, so that a lost item is sooner or later the one that decides a maximum.
Scenario rotated_scenario(const std::vector<SpanProfile>& profiles, Scenario disturbed, std::uint64_t seed,
                          bool integers_too);

}  // namespace warpfit
