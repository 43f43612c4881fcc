#pragma once

#include <condition_variable>
#include <deque>
#include <map>

#include "vgpu/execute.hpp"
#include "vgpu/status.hpp"

namespace warpfit::vgpu {

// Runs each command as soon as all that it comes after has run. That is at once, unless a host function,
// which has a thread of its own, has yet to return.
class Queue {
 public:
  // The step must not have its time yet. Gives the clock after the command.
  checks::VectorClock add(Task task);

  // Ends a call that added commands. Throws the first Failure of those that ran.
  void finish_call();

  bool is_empty() const { return is_empty_; }
  bool has_run(const checks::VectorClock& clock) const;
  // Other threads may make calls meanwhile. False where the time ran out.
  bool wait_for(const checks::VectorClock& clock,
                std::chrono::milliseconds limit = std::chrono::hours(1 << 20));

  // Null on any thread but a host function's.
  static const checks::Step* host_function();

 private:
  struct Timeline {
    std::deque<Task> tasks;
    bool is_calling = false;  // the first is a host function that has begun
  };

  checks::VectorClock add(Task task, std::uint64_t& last_timeline);
  checks::VectorClock add_nodes(Graph& graph, const Task& launch, std::uint64_t& last_timeline);
  checks::VectorClock add_bodies(const Conditional& node, Task task, std::uint64_t& last_timeline);
  void run_ready();
  void start_host_function(const Task& task);

  std::map<std::uint64_t, Timeline> waiting_;
  std::atomic<bool> is_empty_ = true;
  std::condition_variable_any has_progressed_;
  std::uint32_t time_ = 0;
  std::optional<Failure> failure_;
  checks::VectorClock started_;  // the host functions of the call in hand
  bool are_host_functions_quick_ = true;
};

}  // namespace warpfit::vgpu
