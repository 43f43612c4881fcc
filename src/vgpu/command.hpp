#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "analysis/checks/vector_clock.hpp"
#include "core/shape.hpp"
#include "core/source_line.hpp"
#include "exec/job.hpp"

namespace warpfit::vgpu {

class CallMemory;
struct Graph;
struct Kernel;

// The work that a stream or a graph holds.

struct Empty {};

struct KernelLaunch {
  Kernel* kernel;
  Shape shape;
  std::vector<std::byte> parameters;
  bool is_cooperative = false;
  bool starts_early = false;  // by programmatic dependent launch
  Dim3 cluster{};             // all 0 where neither the launch nor the kernel gives one
  ScriptCall call{};
};

// The pitches are those between its rows and between its layers.
struct Box {
  std::uint64_t address;
  std::size_t pitch = 0;
  std::size_t layer_pitch = 0;
};

struct Extent {
  std::size_t width;  // in bytes
  std::size_t height = 1;
  std::size_t depth = 1;

  bool is_empty() const { return width == 0 || height == 0 || depth == 0; }
  std::size_t bytes() const { return width * height * depth; }
};

struct Copy {
  Box to;
  Box from;
  Extent extent;
  // As the program says. Otherwise the address tells.
  bool is_to_device = false;
  bool is_from_device = false;
  std::shared_ptr<void> staged{};  // holds `from`, where that is a copy of the program's pageable memory
};

struct Fill {
  Box to;
  Extent extent;
  unsigned value;
  unsigned element_bytes = 1;  // the low ones of the value
};

// These two are for stream-ordered memory. A graph's keeps its address from run to run, and starts each
// unwritten.
struct Allocate {
  std::uint64_t address;
};

struct Free {
  std::uint64_t address;
};

// Where an event was last recorded.
struct EventState {
  std::optional<checks::VectorClock> clock{};
  bool is_timed = true;
  double microseconds = 0;  // by the model's clock, once it has happened
};

struct RecordEvent {
  std::shared_ptr<EventState> event;
};

struct WaitForEvent {
  std::shared_ptr<const EventState> event;
};

struct HostFunction {
  std::function<void()> call;
};

// Its work asks for each piece of memory that it reads or writes.
struct LibraryCall {
  std::string name;
  std::function<void(CallMemory&)> work;
};

struct GraphLaunch {
  std::shared_ptr<Graph> graph;
};

// A node that runs one of its bodies, or none, by the value of its condition.
struct Conditional {
  // Null where none runs.
  Graph* body_for(unsigned value) const;

  enum class Kind : std::uint8_t { if_else, loop, choice };

  Kind kind;
  std::uint64_t condition;  // its address
  std::vector<std::shared_ptr<Graph>> bodies;
};

using Operation = std::variant<Empty, KernelLaunch, Copy, Fill, Allocate, Free, RecordEvent, WaitForEvent,
                               HostFunction, GraphLaunch, LibraryCall, Conditional>;

struct Command {
  Operation operation;
  SourceLine site;              // of the call that made it
  bool is_synchronous = false;  // as cudaMemcpy is, and cudaMemcpyAsync is not
};

}  // namespace warpfit::vgpu
