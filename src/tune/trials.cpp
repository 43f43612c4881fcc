#include "tune/trials.hpp"

#include <algorithm>
#include <cmath>

#include "tune/timing.hpp"

namespace warpfit {
namespace {

// The model errs most on blocks that are very small or large, narrower than a warp, or several planes deep.
// Among many shapes that it rates alike, the lowest time tends to be such an error.
double handicap_of(const Shape& shape) {
  constexpr double step = 0.03;
  const double threads = shape.block_threads();
  const double doublings = std::abs(std::log2(threads / std::clamp(threads, 128.0, 256.0)));
  return 1 + step * (doublings + (shape.block[0] % warp_size != 0 ? 1 : 0) + (shape.block[2] > 1 ? 1 : 0));
}

}  // namespace

void Trials::rank_predictions(Inspect inspect) {
  screen_only_leaders();
  inspect_ = std::move(inspect);
  for (Trial& trial : trials_) trial.handicap = handicap_of(trial.shape);
}

bool Trials::takes_lead(const Trial& trial) const {
  return std::ranges::none_of(trials_, [&](const Trial& other) {
    return &other != &trial && other.is_screened && other.verdict.passed() &&
           0.99 * other.score() <= trial.score();
  });
}

const Trial* Trials::find(const Shape& shape) const {
  const auto known = std::ranges::find(trials_, shape, &Trial::shape);
  return known == trials_.end() ? nullptr : &*known;
}

const Trial& Trials::attempt(const Shape& shape) {
  if (const Trial* known = find(shape)) return *known;
  Trial& trial = trials_.emplace_back(Trial{shape, {}});
  try {
    if (screens_only_leaders_) {
      trial.microseconds = replayer_.time({{shape}}, 1, cache_)[0][0];
      if (inspect_) trial.handicap = handicap_of(shape);
      trial.is_screened = takes_lead(trial);
      if (trial.is_screened && inspect_) trial.verdict = inspect_(shape);
    }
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
  std::vector<double> times = replayer_.time({{shape}}, 1, cache_).front();
  if (times[0] < 1.1 * best_microseconds_ + 3 && times[0] < 5e3) {
    const std::vector<double> more = replayer_.time({{shape}}, times[0] < 200 ? 6 : 2, cache_).front();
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
  std::ranges::stable_sort(passed, {}, &Trial::score);
  return passed;
}

int Trials::workers_lost() const {
  return static_cast<int>(
      std::ranges::count_if(trials_, [](const Trial& trial) { return trial.verdict.cost_a_worker(); }));
}

}  // namespace warpfit
