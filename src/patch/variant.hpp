#pragma once

#include <span>

#include "patch/shapes.hpp"

namespace warpfit {

// A build of the program with other values for some constants.
struct Variant {
  Change change;
  // The axes, by site, along which it may launch more threads than the original at some size.
  std::set<std::pair<std::size_t, int>> needs_guard{};
  bool is_asked_for = false;  // by --vary, so its shapes are searched too

  std::optional<Executable> executable{};
  std::optional<Trace> trace{};
  double estimated_saving = 0;
};

// Builds them at once and runs each. One that fails has its change's `failure` set.
void try_variants(const TuningJob& job, std::span<Variant> variants);

// Holds each launch that the variant changes against the original's, and fills in its change's sites or its
// failure.
void verify_variant(const TuningJob& job, Variant& variant);

}  // namespace warpfit
