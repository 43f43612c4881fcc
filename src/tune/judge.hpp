#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/miniature.hpp"
#include "tune/scenarios.hpp"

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

// The original launch is itself at fault.
class FaultyLaunch : public Error {
 public:
  explicit FaultyLaunch(Finding finding) : Error("{}", finding.message), finding_(std::move(finding)) {}
  const Finding& finding() const { return finding_; }

 private:
  Finding finding_;
};

// Decides whether another launch does what the original does.
class Judge {
 public:
  // Throws where the original gives nothing to hold a candidate against.
  // With a miniature, `replay` is of that, and the shapes that it is asked about are the real launch's.
  Judge(Replayer& replayer, const Replay& replay, const Miniature* miniature);

  // Enough to steer a search.
  Verdict screen(const Shape& shape);
  // What a launch must pass to be recommended.
  Verdict confirm(const Shape& shape);
  // With each count among the arguments lowered by each of `steps`. This data's size may happen to suit the
  // shape.
  Verdict confirm_at_other_sizes(const Shape& shape, const std::vector<std::uint64_t>& steps);
  // With each count at 0, at 1, and just short of what it is and of a block's items; and with each pointer
  // one element further on, so that it is not aligned.
  Verdict confirm_at_edges(const Shape& shape);

  // Whether a count that fills its blocks along this axis would need another, as it does behind `i <= n`.
  bool needs_spare_threads(std::size_t axis);

  std::vector<Scenario> scenarios() const { return {disturbed_, captured_}; }

  bool original_has_effect() const { return written_elements_ != 0; }
  bool has_few_results() const { return written_elements_ < 256; }
  // Each buffer read once and each result written once. 0 where the buffers' roles are unknown.
  std::uint64_t bytes_moved() const { return bytes_moved_; }

 private:
  Verdict verdict_for(const std::vector<Difference>& differences, const Scenario& scenario) const;
  Shape own(const Shape& shape) const { return miniature_ != nullptr ? miniature_->shape_for(shape) : shape; }
  Verdict run(const Candidate& candidate, const Scenario& scenario);
  // Arguments of one value are often one size, as a width and a pitch are.
  std::map<std::uint64_t, std::vector<int>, std::greater<>> arguments_by_count() const;
  Verdict run_with(const Shape& shape, const ArgumentOverrides& overrides, const std::string& change);
  Verdict run_with_count(const Shape& shape, const std::vector<int>& arguments, std::uint64_t count);
  bool original_repeats(const Scenario& scenario);
  void check_original(const Baseline& baseline);
  void check_guards(const std::vector<Difference>& effect) const;
  void find_outputs();
  bool forgets(const Scenario& start, std::size_t span);
  void choose_disturbance();
  Verdict run_rotations(const Shape& shape);

  Replayer& replayer_;
  const Replay& replay_;
  const Miniature* miniature_;
  std::vector<Span> spans_;
  std::vector<SpanProfile> profiles_;
  Scenario captured_;
  Scenario disturbed_;
  std::optional<bool> ends_usable_;
  std::uint64_t written_elements_ = 0;
  std::uint64_t bytes_moved_ = 0;
};

}  // namespace warpfit
