#pragma once

#include <deque>
#include <functional>

#include "model/device.hpp"
#include "tune/judge.hpp"

namespace warpfit {

struct Trial {
  double score() const { return microseconds * handicap; }

  Shape shape;
  Verdict verdict;
  double microseconds = 0;  // where it passed
  bool is_screened = true;
  double handicap = 1;  // what its time is raised by, when shapes are ranked
};

// The shapes tried for one kernel, each checked and timed once.
class Trials {
 public:
  using Observer = std::function<void(std::size_t tried, double best_microseconds)>;
  using Inspect = std::function<Verdict(const Shape&)>;

  Trials(Replayer& replayer, Judge& judge, Cache cache, Observer observer)
      : replayer_(replayer), judge_(judge), cache_(cache), observer_(std::move(observer)) {}

  // For where a run is dear. From here on a shape is timed first, and its results are compared only if it
  // takes the lead.
  void screen_only_leaders() { screens_only_leaders_ = true; }
  // The same for times that are predicted, where leaders are inspected too.
  void rank_predictions(Inspect inspect);

  const Trial& attempt(const Shape& shape);
  const Trial* find(const Shape& shape) const;
  // For a shape that passed here, and failed a closer look.
  void reject(const Shape& shape, const Verdict& verdict);

  const std::deque<Trial>& all() const { return trials_; }
  // Those that passed, the fastest first.
  std::vector<Trial> ranking() const;

  int workers_lost() const;

 private:
  double time(const Shape& shape);
  bool takes_lead(const Trial& trial) const;

  Replayer& replayer_;
  Judge& judge_;
  Cache cache_;
  Observer observer_;
  std::deque<Trial> trials_;
  Inspect inspect_;
  bool screens_only_leaders_ = false;
  double best_microseconds_ = std::numeric_limits<double>::infinity();
};

}  // namespace warpfit
