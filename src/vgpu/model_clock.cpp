#include "vgpu/model_clock.hpp"

#include <algorithm>

namespace warpfit::vgpu {

void ModelClock::charge(Activity::Kind kind, const std::string& name, double microseconds, double share) {
  if (!is_on_) return;
  // A launch's children add to it.
  if (charged_.end == 0) charged_ = {kind, name};
  charged_.end += microseconds;
  held_ += share * microseconds;
}

double ModelClock::end_of(const checks::VectorClock& work) const {
  double latest = 0;
  for (const auto& [timeline, ends] : ends_) {
    const auto next = std::ranges::upper_bound(ends, work.at(timeline), {}, &End::step);
    if (next != ends.begin()) latest = std::max(latest, std::prev(next)->microseconds);
  }
  return latest;
}

double ModelClock::finish(const Task& task) {
  constexpr std::size_t most_timelines = 64;
  constexpr std::size_t most_ends = 1 << 16;
  // So that two events in a row differ, as they do on a GPU.
  constexpr double least_microseconds = 0.5;
  if (!is_on_) return 0;
  Activity activity = std::exchange(charged_, {});
  const double length = activity.end;
  activity.start = end_of(task.before);
  if (length != 0) {
    const bool uses_link =
        activity.kind == Activity::Kind::copy_to_device || activity.kind == Activity::Kind::copy_to_host;
    double& free_at = engines_[{task.device, uses_link ? activity.kind : Activity::Kind::kernel}];
    activity.start = std::max(activity.start, free_at);
    free_at = activity.start + std::exchange(held_, 0);
  }
  activity.end = activity.start + std::max(length, least_microseconds);
  activity.stream = task.step.timeline;
  if (length != 0 && request_.records_timeline) writer_.add(activity);

  if (ends_.size() == most_timelines && !ends_.contains(task.step.timeline))
    ends_.erase(
        std::ranges::min_element(ends_, {}, [](const auto& own) { return own.second.back().microseconds; }));
  std::deque<End>& ends = ends_[task.step.timeline];
  if (ends.size() == most_ends) ends.pop_front();
  ends.push_back({task.step.time, activity.end});
  return activity.end * request_.clock_scale;
}

}  // namespace warpfit::vgpu
