#pragma once

#include <string>
#include <vector>

#include "replay/layout.hpp"
#include "replay/replayer.hpp"

namespace warpfit {

// How a run's results stand against the original's.
struct Verdict {
  // From best to worst. Floats that are `unexplained` are close, and could not be shown to differ by order
  // alone.
  enum class Kind {
    identical,
    close,
    unexplained,
    skips_work,
    wrong,
    writes_outside,
    refused,
    crashed,
    hung
  };

  Kind kind = Kind::identical;
  std::string reason{};  // empty where it passed
  double error = 0;      // the largest relative error among floats
  double tolerance = 0;  // that the error was held against

  bool passed() const { return kind <= Kind::unexplained; }
  bool cost_a_worker() const { return kind >= Kind::crashed; }
};

Verdict worse_of(const Verdict& a, const Verdict& b);

Verdict verdict_on(const LaunchFailure& failure);
Verdict verdict_on(const std::vector<Difference>& differences, const std::vector<Span>& spans,
                   const Scenario& scenario, const Replay& replay);

}  // namespace warpfit
