#pragma once

#include <mutex>

#include "analysis/checks/identical_launches.hpp"
#include "analysis/checks/leaks.hpp"
#include "analysis/checks/precedents.hpp"
#include "analysis/checks/restrict_overlap.hpp"
#include "trace/repeated_calls.hpp"
#include "vgpu/borrowed.hpp"
#include "vgpu/failed_calls.hpp"
#include "vgpu/launch_log.hpp"
#include "vgpu/launch_progress.hpp"
#include "vgpu/launch_times.hpp"
#include "vgpu/model_clock.hpp"
#include "vgpu/page_guard.hpp"
#include "vgpu/queue.hpp"
#include "vgpu/reservations.hpp"
#include "vgpu/sampling.hpp"
#include "vgpu/snapshots.hpp"
#include "vgpu/stream.hpp"

namespace warpfit::vgpu {

// What each of the machine's GPUs has of its own.
struct Context {
  static constexpr std::size_t default_heap_limit = 8 << 20;
  static constexpr std::size_t default_stack_limit = 1024;

  Context(int device, exec::Memory& memory, const TraceRequest& request)
      : modules(memory, request), legacy_stream{Stream::Kind::legacy, 0, device} {}

  Modules modules;
  Stream legacy_stream;
  checks::VectorClock blocking_work;  // of all blocking streams
  checks::VectorClock all_work;
  std::set<int> peers;  // whose memory its kernels may reach
  std::size_t heap_limit = default_heap_limit;
  std::size_t stack_limit = default_stack_limit;
  std::uint64_t heap_bytes = 0;  // that kernels hold from malloc
};

inline thread_local int current_device = 0;

// GPUs that run their commands on the CPU. They know no CUDA API.
struct VirtualGpu {
  explicit VirtualGpu(const fs::path& directory);

  Context& context(int number = current_device) { return contexts[number]; }

  // Leaves the current device as a new process would find it, but for a kernel's failure.
  void reset();
  // Reports what can only be told at the end.
  void finish();

  // The first call starts the GPU for its process alone.
  bool is_forked();

  TraceRequest request;
  Device device;
  Speeds speeds = speeds_of(device);
  std::optional<ReadbackLog> readbacks;
  TraceWriter writer;
  LaunchLog log;
  exec::Memory memory;
  Borrowed borrowed;
  Reservations reservations;
  std::deque<Context> contexts;
  Snapshots snapshots;
  Sampling sampling{request.budget};
  RepeatedCalls repeated_calls{writer};
  ModelClock clock{request, writer};
  LaunchTimes launch_times;
  LaunchProgress progress{writer};
  Queue queue;

  checks::StreamRaces races;
  PageGuard guard;
  checks::Leaks leaks;
  checks::IdenticalLaunches identical_launches;
  checks::Precedents precedents;
  checks::RestrictOverlap overlaps;
  checks::NanOrigins nans;
  FailedCalls failed_calls;

  std::recursive_mutex mutex;  // see Call
  std::atomic<pid_t> owner = 0;
  std::vector<std::shared_ptr<StreamCapture>> captures;  // that have not ended
  std::set<std::uint64_t> pooled;                        // the addresses of stream-ordered allocations
  std::set<std::uint64_t> held_by_graphs;  // those that a graph's run allocated, and nothing has freed
  std::map<exec::Allocation*, int> fresh;  // managed memory that is not all written, with the launches since
  std::set<std::uint64_t> lent;  // the addresses of buffers that were given to a library that is skipped
  bool has_unknown_memory = false;
  std::atomic<Status> sticky_error = Status::success;  // after a kernel has failed, every call does
};

// A shim holds one of these for each call, so that one runs at a time.
class Call {
 public:
  // For a condition variable, within a Call.
  struct Lock {
    static void lock();
    static void unlock();
  };

  Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

 private:
  SourceLine line_;  // where an interpreter tells it
};

// For where an exception has nobody to go to: it ends the program, with a report that says why.
void ending_on_errors(const std::function<void()>& work);

// Hands what a command touched to the checks.
void note_accesses(const checks::Actor& actor, const checks::Accesses& accesses, int device,
                   const checks::StreamRaces::Namer& name = {});

// Null until the program first needs it.
VirtualGpu* gpu_if_started();

// It outlives the program's static objects, whose destructors may still call it.
VirtualGpu& gpu();

// The line that the call in hand comes from.
SourceLine call_site();

// An interpreter's frames are not on the stack, so it tells its own line.
void find_lines_with(SourceLine (*finder)());

// Of a command that only moves these bytes in DRAM.
inline double microseconds_to_move(double bytes) {
  return gpu().speeds.launch_microseconds + bytes / gpu().speeds.dram_gb_per_second / 1e3;
}

// The GPU has as much as this machine.
std::size_t total_memory();

}  // namespace warpfit::vgpu
