#pragma once

#include <optional>

#include "tune/tuning.hpp"

namespace warpfit {

// The launches of a build with other constants.
struct Variant {
  std::string setting;  // "TILE=32"
  std::vector<Launch> launches{};
  std::string failure{};  // why it has none
};

struct Outcome {
  std::optional<Tuning> tuning{};
  std::string obstacle{};  // why there is none
  std::vector<Finding> findings{};
};

struct VariantResult {
  std::string setting;
  double speedup = 0;     // of all tuned launches together
  std::string failure{};  // why it cannot be used
};

struct ProgramTuning {
  std::vector<Outcome> outcomes;  // for each launch
  std::string setting{};          // that the outcomes need; empty for the program as it is
  std::vector<VariantResult> variants{};
};

// A constant has one value in a program, so one variant is chosen for all launches.
ProgramTuning tune_program(const Bench& bench, const std::vector<Launch>& launches,
                           const std::vector<Variant>& variants,
                           const std::function<void(const Launch&, const std::string& setting)>& on_start);

}  // namespace warpfit
