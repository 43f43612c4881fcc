#include "vgpu/stream.hpp"

#include <algorithm>
#include <ranges>

#include "vgpu/execute.hpp"
#include "vgpu/gpu.hpp"
#include "vgpu/host_view.hpp"
#include "vgpu/transfers.hpp"

namespace warpfit::vgpu {

namespace {

[[noreturn]] void invalidate(StreamCapture& capture, Status status) {
  throw Failure{.status = status, .ends_capture = !std::exchange(capture.is_invalidated, true)};
}

void join(Stream& stream, const CapturePoint& point) {
  if (std::exchange(stream.point.capture, point.capture) != point.capture) stream.point.nodes.clear();
  stream.point.nodes.insert(point.nodes.begin(), point.nodes.end());
  point.capture->has_blocking_stream |= stream.kind != Stream::Kind::non_blocking;
}

// Whether each of the nodes leads to one of the last.
bool is_joined(const Graph& graph, std::set<std::size_t> nodes, std::set<std::size_t> last) {
  const std::vector<std::size_t> order = graph.order();
  for (const std::size_t index : order | std::views::reverse) {
    if (!last.contains(index)) continue;
    nodes.erase(index);
    last.insert(graph.nodes[index].dependencies.begin(), graph.nodes[index].dependencies.end());
  }
  return nodes.empty();
}

// What the stream's next command comes after.
checks::VectorClock clock_of(const Stream& stream) {
  const Context& context = gpu().context(stream.device);
  checks::VectorClock clock = stream.clock;
  if (stream.kind == Stream::Kind::legacy) clock |= context.blocking_work;
  if (stream.kind == Stream::Kind::blocking) clock |= context.legacy_stream.clock;
  return clock;
}

void enqueue(Stream& stream, Command command) {
  const Transfer transfer = transfer_of(command);
  // A copy between devices orders the work of both.
  for (const int device : transfer.devices) {
    if (command.is_synchronous && device != stream.device) wait_on_host(gpu().context(device).all_work);
  }
  checks::VectorClock before = clock_of(stream);
  before |= gpu().races.settled();
  const checks::Step step{.timeline = stream.timeline,
                          .known = before,
                          .is_on_legacy_stream = stream.kind == Stream::Kind::legacy};
  const bool is_synchronous = command.is_synchronous;
  const bool is_on_host = (transfer.reads_pageable || transfer.touches_pinned) && !transfer.touches_gpu &&
                          std::holds_alternative<Copy>(command.operation);
  if (transfer.reads_pageable && transfer.touches_gpu && !is_synchronous && !gpu().queue.has_run(before))
    stage(std::get<Copy>(command.operation));
  const checks::VectorClock after = stream.clock = gpu().queue.add({std::move(command), step, stream.device});
  Context& context = gpu().context(stream.device);
  context.all_work |= after;
  if (stream.kind == Stream::Kind::blocking) context.blocking_work |= after;
  const bool crosses =
      std::ranges::any_of(transfer.devices, [&](int device) { return device != stream.device; });
  gpu().queue.finish_call();
  if (transfer.writes_pageable || is_on_host || (is_synchronous && (transfer.touches_pinned || crosses))) {
    wait_on_host(after);
  } else if (transfer.reads_pageable && is_synchronous) {
    // It waits for its stream, but returns before its own last bytes have arrived.
    gpu().queue.wait_for(after);
    wait_on_host(before);
  }
}

bool wait_or_ask(const checks::VectorClock& clock, bool only_asks) {
  if (only_asks && !gpu().queue.has_run(clock)) return false;
  wait_on_host(clock);
  if (gpu().request.counts_repeated_calls && !only_asks) gpu().repeated_calls.note_wait(call_site);
  after_wait();
  require(gpu().sticky_error == Status::success, gpu().sticky_error);
  return true;
}

}  // namespace

std::uint64_t new_timeline() {
  static std::atomic<std::uint64_t> streams = 0;
  return ++streams << 32;
}

void wait_on_host(const checks::VectorClock& clock) {
  // Its stream may go while it waits.
  const checks::VectorClock awaited = clock;  // NOLINT(performance-unnecessary-copy-initialization)
  gpu().queue.wait_for(awaited);
  gpu().races.settle(awaited);
  gpu().guard.note_wait();
}

void require_usable(const Stream& stream) {
  for (const auto& capture : gpu().captures) {
    if (stream.kind == Stream::Kind::legacy && capture->has_blocking_stream &&
        capture->device == stream.device)
      invalidate(*capture, Status::capture_implicit);
  }
}

void submit(Stream& stream, Command command) {
  StreamCapture* const capture = stream.capturing();
  gpu().borrowed.translate(command.operation);
  validate(command, capture != nullptr);
  require_usable(stream);
  if (capture == nullptr) return enqueue(stream, std::move(command));
  require(!capture->is_invalidated, Status::capture_invalidated);
  std::set<std::size_t>& last = stream.point.nodes;
  last = {capture->graph->add(std::move(command), {last.begin(), last.end()}).index};
  capture->nodes.insert(*last.begin());
}

void record(Event& event, Stream& stream, bool is_external) {
  if (event.device != stream.device)
    throw Failure{Status::invalid_handle, "the event belongs to another device than the stream",
                  "create the event while the stream's device is current"};
  const bool only_orders = stream.capturing() != nullptr && !is_external;
  event.point = only_orders ? stream.point : CapturePoint{};
  if (!only_orders) submit(stream, {RecordEvent{event.state}, {}});
}

void wait_for(const Event& event, Stream& stream, bool is_external) {
  require_usable(stream);
  StreamCapture* const own = stream.capturing();
  require(own == nullptr || !own->is_invalidated, Status::capture_invalidated);
  if (StreamCapture* const other = event.point.open_capture()) {
    if (stream.kind == Stream::Kind::legacy) invalidate(*other, Status::capture_implicit);
    if (own != nullptr && own != other) {
      other->is_invalidated = true;
      invalidate(*own, Status::capture_merge);
    }
    join(stream, event.point);
  } else if (own == nullptr || is_external) {
    submit(stream, {WaitForEvent{event.state}, {}});
  } else if (event.state->clock && !event.point.capture) {
    invalidate(*own, Status::capture_isolation);
  }
}

bool synchronize(const Stream& stream, bool only_asks) {
  require_not_capturing(stream);
  require_no_strict_capture();
  return wait_or_ask(stream.kind == Stream::Kind::legacy ? clock_of(stream) : stream.clock, only_asks);
}

bool synchronize(const Event& event, bool only_asks) {
  if (StreamCapture* const capture = event.point.open_capture()) invalidate(*capture, Status::captured_event);
  require_no_strict_capture();
  return wait_or_ask(event.state->clock.value_or(checks::VectorClock()), only_asks);
}

void synchronize_device() {
  for (const auto& capture : gpu().captures) invalidate(*capture, Status::capture_unsupported);
  wait_or_ask(gpu().context().all_work, false);
}

void begin_capture(Stream& stream, CaptureMode mode, std::shared_ptr<Graph> graph) {
  static unsigned long long captures = 0;
  require(stream.kind != Stream::Kind::legacy, Status::capture_unsupported);
  require(stream.capturing() == nullptr, Status::illegal_state);
  join(stream,
       {gpu().captures.emplace_back(std::make_shared<StreamCapture>(StreamCapture{.graph = std::move(graph),
                                                                                  .origin = &stream,
                                                                                  .device = stream.device,
                                                                                  .mode = mode,
                                                                                  .id = ++captures}))});
}

std::shared_ptr<Graph> end_capture(Stream& stream) {
  StreamCapture* const capture = stream.capturing();
  require(capture != nullptr, Status::illegal_state);
  if (capture->origin != &stream) invalidate(*capture, Status::capture_unmatched);
  if (capture->mode != CaptureMode::relaxed && capture->thread != std::this_thread::get_id())
    invalidate(*capture, Status::capture_wrong_thread);
  std::shared_ptr<Graph> graph = std::move(capture->graph);
  std::erase(gpu().captures, stream.point.capture);
  require(!capture->is_invalidated, Status::capture_invalidated);
  stream.point.nodes.merge(capture->released);
  if (!is_joined(*graph, capture->nodes, stream.point.nodes)) invalidate(*capture, Status::capture_unjoined);
  return graph;
}

void require_not_capturing(const Stream& stream) {
  require_usable(stream);
  if (StreamCapture* const capture = stream.capturing()) invalidate(*capture, Status::capture_unsupported);
}

void require_no_strict_capture() {
  if (thread_capture_mode == CaptureMode::relaxed) return;
  for (const auto& capture : gpu().captures) {
    const bool forbids =
        capture->thread == std::this_thread::get_id()
            ? capture->mode != CaptureMode::relaxed
            : capture->mode == CaptureMode::global && thread_capture_mode == CaptureMode::global;
    if (forbids) invalidate(*capture, Status::capture_unsupported);
  }
}

}  // namespace warpfit::vgpu
