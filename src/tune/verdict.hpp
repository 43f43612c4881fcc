#pragma once

#include <string>
#include <vector>

#include "replay/layout.hpp"
#include "replay/replayer.hpp"

namespace warpfit {

// How a run's results stand against the original's.
struct Verdict {
  // From best to worst.
  enum class Kind { identical, close, skips_work, wrong, writes_outside, refused, crashed, hung };

  Kind kind = Kind::identical;
  std::string reason{};  // empty where it passed
  double error = 0;      // the largest relative error among floats
  double tolerance = 0;  // that the error was held against

  bool passed() const { return kind <= Kind::close; }
  bool cost_a_worker() const { return kind >= Kind::crashed; }
};

Verdict worse_of(const Verdict& a, const Verdict& b);

Verdict verdict_on(const LaunchFailure& failure);
Verdict verdict_on(const std::vector<Difference>& differences, const std::vector<Span>& spans,
                   const Scenario& scenario, const Replay& replay);

}  // namespace warpfit
