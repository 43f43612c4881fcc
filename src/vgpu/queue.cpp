#include "vgpu/queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "vgpu/conditions.hpp"
#include "vgpu/gpu.hpp"

namespace warpfit::vgpu {
namespace {

using checks::VectorClock;

thread_local const checks::Step* running_host_function = nullptr;

}  // namespace

const checks::Step* Queue::host_function() { return running_host_function; }

VectorClock Queue::add(Task task) {
  std::uint64_t last_timeline = task.step.timeline;
  return add(std::move(task), last_timeline);
}

VectorClock Queue::add(Task task, std::uint64_t& last_timeline) {
  checks::Step& step = task.step;
  Operation& operation = task.command.operation;
  if (const auto* const wait = std::get_if<WaitForEvent>(&operation))
    return step.known |= wait->event->clock.value_or(VectorClock());
  if (const auto* const launch = std::get_if<GraphLaunch>(&operation)) {
    if (step.graph_launch == 0) step.graph_launch = ++time_;
    step.known |= launch->graph->last_launch;
    if (!launch->graph->conditions.empty())
      step.known = add({{reset_conditions(launch->graph->conditions), task.command.site}, step, task.device},
                       last_timeline);
    return launch->graph->last_launch = add_nodes(*launch->graph, task, last_timeline);
  }
  if (const auto* const node = std::get_if<Conditional>(&operation))
    return add_bodies(*node, task, last_timeline);
  task.before = step.known;
  step.previous = step.known.at(step.timeline);
  step.time = ++time_;
  VectorClock clock = step.known |= VectorClock(step.timeline, step.time);
  if (const auto* const record = std::get_if<RecordEvent>(&operation)) record->event->clock = clock;
  waiting_[step.timeline].tasks.push_back(std::move(task));
  run_ready();
  return clock;
}

// A node goes on along the timeline of a node that it depends on, unless another has. The stream orders
// launches, so each may number its new timelines from the stream's own.
VectorClock Queue::add_nodes(Graph& graph, const Task& launch, std::uint64_t& last_timeline) {
  struct End {
    VectorClock clock;
    std::optional<std::uint64_t> timeline;
  };
  std::vector<End> ends(graph.nodes.size());
  std::optional<std::uint64_t> first = launch.step.timeline;
  VectorClock all = launch.step.known;
  for (const std::size_t index : graph.order()) {
    Task task{graph.nodes[index].command, launch.step, launch.device};
    std::optional<std::uint64_t> timeline = std::exchange(first, std::nullopt);
    for (const std::size_t before : graph.nodes[index].dependencies) {
      task.step.known |= ends[before].clock;
      if (!timeline) timeline.swap(ends[before].timeline);
    }
    task.step.timeline = timeline ? *timeline : ++last_timeline;
    ends[index].timeline = task.step.timeline;
    all |= ends[index].clock = add(std::move(task), last_timeline);
  }
  return all;
}

// Which commands follow is known only once the condition is, so the call waits for that.
VectorClock Queue::add_bodies(const Conditional& node, Task task, std::uint64_t& last_timeline) {
  constexpr std::chrono::seconds patience(10);
  constexpr int most_rounds = 1'000'000;
  const std::uint64_t first_timeline = last_timeline;
  for (int round = 0; round < most_rounds; ++round) {
    std::optional<unsigned> value;
    task.command.operation = read_condition(node.condition, task.command.site, value);
    task.step.known = add(task, last_timeline);
    if (!wait_for(task.step.known, patience))
      end_program(
          "the program was ended at a conditional node, since a host function before it does not return");
    Graph* const body = value ? node.body_for(*value) : nullptr;
    if (body == nullptr) return task.step.known;
    // Each round follows the last, and so may use its timelines again.
    std::uint64_t timeline = first_timeline;
    task.step.known = add_nodes(*body, task, timeline);
    last_timeline = std::max(last_timeline, timeline);
    if (node.kind != Conditional::Kind::loop) return task.step.known;
  }
  end_program(fmt::format("the program was ended at a graph's loop, which ran {} times", most_rounds));
}

bool Queue::has_run(const VectorClock& clock) const {
  return std::ranges::none_of(
      waiting_, [&](const auto& timeline) { return timeline.second.tasks.front().step.is_before(clock); });
}

void Queue::run_ready() {
  for (;;) {
    Timeline* next = nullptr;
    for (auto& [key, timeline] : waiting_) {
      const checks::Step& step = timeline.tasks.front().step;
      const auto holds_it_up = [&](const auto& other) {
        return &other.second != &timeline && other.second.tasks.front().step.is_before(step.known);
      };
      if (!timeline.is_calling && (next == nullptr || step.time < next->tasks.front().step.time) &&
          std::ranges::none_of(waiting_, holds_it_up))
        next = &timeline;
    }
    if (next == nullptr) break;
    if (std::holds_alternative<HostFunction>(next->tasks.front().command.operation)) {
      next->is_calling = true;
      start_host_function(next->tasks.front());
      continue;
    }
    const Task task = std::move(next->tasks.front());
    next->tasks.pop_front();
    if (next->tasks.empty()) waiting_.erase(task.step.timeline);
    gpu().races.allow_pruning(waiting_.empty());
    try {
      execute(task);
    } catch (const Failure& failure) {
      if (!failure_) failure_ = failure;
    }
  }
  is_empty_ = waiting_.empty();
}

void Queue::start_host_function(const Task& task) {
  started_ |= VectorClock(task.step.timeline, task.step.time);
  // It may tell any thread that the work before it is done.
  gpu().races.settle(task.before);
  // The task stays at the front of its timeline meanwhile.
  std::thread([this, &task] {
    running_host_function = &task.step;
    std::get<HostFunction>(task.command.operation).call();
    running_host_function = nullptr;
    ending_on_errors([&] {
      const Call call;
      const auto timeline = waiting_.find(task.step.timeline);
      timeline->second.is_calling = false;
      timeline->second.tasks.pop_front();
      if (timeline->second.tasks.empty()) waiting_.erase(timeline);
      run_ready();
      failure_.reset();
      has_progressed_.notify_all();
    });
  }).detach();
}

void Queue::finish_call() {
  std::optional<Failure> failure = std::exchange(failure_, std::nullopt);
  // Most return at once, and the program then runs the same way every time.
  constexpr std::chrono::milliseconds patience(200);
  for (VectorClock started; !(started = std::exchange(started_, {})).is_empty() && are_host_functions_quick_;)
    are_host_functions_quick_ = wait_for(started, patience);
  if (failure) throw std::move(*failure);
}

bool Queue::wait_for(const VectorClock& clock, std::chrono::milliseconds limit) {
  Call::Lock lock;
  return has_progressed_.wait_for(lock, limit, [&] { return has_run(clock); });
}

}  // namespace warpfit::vgpu
