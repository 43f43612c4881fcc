#include "tune/trials.hpp"

#include <algorithm>

#include "tune/race.hpp"

namespace warpfit {

const Trial* Trials::find(const Shape& shape) const {
  const auto known = std::ranges::find(trials_, shape, &Trial::shape);
  return known == trials_.end() ? nullptr : &*known;
}

const Trial& Trials::attempt(const Shape& shape) {
  if (const Trial* known = find(shape)) return *known;
  Trial& trial = trials_.emplace_back(Trial{shape, {}});
  try {
    if (inspect_) trial.microseconds = replayer_.time({{shape}}, 1)[0][0];
    trial.is_screened = trial.microseconds < 0.99 * best_microseconds_;
    if (trial.is_screened && inspect_) trial.verdict = inspect_(shape);
    if (trial.is_screened && trial.verdict.passed()) trial.verdict = judge_.screen(shape);
    if (trial.is_screened && trial.verdict.passed()) trial.microseconds = time(shape);
  } catch (const LaunchFailure& failure) {
    trial.verdict = verdict_on(failure);
  }
  if (observer_) observer_(trials_.size(), best_microseconds_);
  return trial;
}

// One run rules out a slow shape. A long kernel's single run is steady enough, too.
double Trials::time(const Shape& shape) {
  std::vector<double> times = replayer_.time({{shape}}, 1).front();
  if (times[0] < 1.1 * best_microseconds_ + 3 && times[0] < 5e3) {
    const std::vector<double> more = replayer_.time({{shape}}, times[0] < 200 ? 6 : 2).front();
    times.insert(times.end(), more.begin(), more.end());
  }
  best_microseconds_ = std::min(best_microseconds_, median(times));
  return median(times);
}

void Trials::reject(const Shape& shape, const Verdict& verdict) {
  *std::ranges::find(trials_, shape, &Trial::shape) = {shape, verdict};
}

std::vector<Trial> Trials::ranking() const {
  std::vector<Trial> passed;
  std::ranges::copy_if(trials_, std::back_inserter(passed),
                       [](const Trial& trial) { return trial.verdict.passed(); });
  std::ranges::stable_sort(passed, {}, &Trial::microseconds);
  return passed;
}

std::vector<Trial> Trials::screened_ranking() const {
  std::vector<Trial> screened = ranking();
  std::erase_if(screened, [](const Trial& trial) { return !trial.is_screened; });
  return screened;
}

int Trials::workers_lost() const {
  return static_cast<int>(
      std::ranges::count_if(trials_, [](const Trial& trial) { return trial.verdict.cost_a_worker(); }));
}

}  // namespace warpfit
