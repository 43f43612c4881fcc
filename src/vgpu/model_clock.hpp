#pragma once

#include <deque>
#include <map>

#include "trace/log.hpp"
#include "vgpu/execute.hpp"

namespace warpfit::vgpu {

// When each command would end on a real GPU, by the time model. The host's own code takes no time here.
class ModelClock {
 public:
  ModelClock(const TraceRequest& request, TraceWriter& writer)
      : request_(request), writer_(writer), is_on_(request.records_timeline) {}

  // Counting kernels takes time, so it waits for the program's first timed event.
  void start() { is_on_ = true; }
  bool is_on() const { return is_on_; }

  // For the command in hand. `share` is the part of the SMs, or of the link, that it keeps from others.
  void charge(Activity::Kind kind, const std::string& name, double microseconds, double share = 1);
  // Gives the time at which it ends.
  double finish(const Task& task);

 private:
  struct End {
    std::uint32_t step;
    double microseconds;
  };

  double end_of(const checks::VectorClock& work) const;

  const TraceRequest& request_;
  TraceWriter& writer_;
  bool is_on_;
  Activity charged_;
  double held_ = 0;                                           // how long that keeps its engine
  std::map<std::uint64_t, std::deque<End>> ends_;             // by timeline
  std::map<std::pair<int, Activity::Kind>, double> engines_;  // when each is free, by device
};

}  // namespace warpfit::vgpu
