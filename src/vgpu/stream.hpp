#pragma once

#include <set>
#include <thread>

#include "vgpu/graph.hpp"
#include "vgpu/status.hpp"

namespace warpfit::vgpu {

struct Stream;

// Which calls of which threads a capture forbids.
enum class CaptureMode { global, thread_local_only, relaxed };

// The streams that record into one graph.
struct StreamCapture {
  std::shared_ptr<Graph> graph;  // null once it has ended
  const Stream* origin = nullptr;
  int device = 0;
  CaptureMode mode = CaptureMode::global;
  std::thread::id thread = std::this_thread::get_id();
  unsigned long long id = 0;
  bool has_blocking_stream = false;
  bool is_invalidated = false;
  std::set<std::size_t> nodes{};     // that its streams have added
  std::set<std::size_t> released{};  // which need not lead to its end
};

// A place in a capture: the nodes that work from here on depends on.
struct CapturePoint {
  std::shared_ptr<StreamCapture> capture{};
  std::set<std::size_t> nodes{};

  // Null unless the capture is still open.
  StreamCapture* open_capture() const { return capture && capture->graph ? capture.get() : nullptr; }
};

// With room after it for the branches of graphs.
std::uint64_t new_timeline();

struct Stream {
  // The legacy default stream and the blocking streams wait for each other.
  enum class Kind { legacy, blocking, non_blocking };

  Kind kind = Kind::blocking;
  int priority = 0;
  int device = 0;
  CapturePoint point{};
  std::uint64_t timeline = new_timeline();
  checks::VectorClock clock{};  // after all that it was given

  StreamCapture* capturing() const { return point.open_capture(); }
};

struct Event {
  int device = 0;
  std::shared_ptr<EventState> state = std::make_shared<EventState>();
  CapturePoint point{};  // where it was last recorded, if that was in a capture
};

inline thread_local CaptureMode thread_capture_mode = CaptureMode::global;

// The legacy stream cannot be used while a blocking one is capturing.
void require_usable(const Stream& stream);

// Queues the command, or adds it to the graph that the stream is capturing.
void submit(Stream& stream, Command command);

// In a capture, only an external record or wait is a node of the graph.
void record(Event& event, Stream& stream, bool is_external);
void wait_for(const Event& event, Stream& stream, bool is_external);

// The host waits. With `only_asks`, these two give false instead where there is still work.
bool synchronize(const Stream& stream, bool only_asks = false);
bool synchronize(const Event& event, bool only_asks = false);
void synchronize_device();
void wait_on_host(const checks::VectorClock& clock);

void begin_capture(Stream& stream, CaptureMode mode, std::shared_ptr<Graph> graph);
std::shared_ptr<Graph> end_capture(Stream& stream);

// For what a capture does not allow: the call fails, and so will the capture.
void require_not_capturing(const Stream& stream);

// For calls such as cudaMalloc, which a graph would not repeat.
void require_no_strict_capture();

}  // namespace warpfit::vgpu
