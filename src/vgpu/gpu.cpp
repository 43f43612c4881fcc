#include "vgpu/gpu.hpp"

#include <unistd.h>

#include <csignal>

#include "trace/call_site.hpp"
#include "vgpu/allocation.hpp"
#include "vgpu/faults.hpp"

namespace warpfit::vgpu {

namespace {

constexpr int exit_incomplete = 3;

std::atomic<VirtualGpu*> started = nullptr;

std::atomic<SourceLine (*)()> line_finder = nullptr;
thread_local const SourceLine* line_of_call = nullptr;

VirtualGpu* start() {
  // Under a limit on the size of files, warpfit's own writes must fail, and not end the program.
  std::signal(SIGXFSZ, [](int) {});
  try {
    if (const char* const directory = std::getenv(trace_directory_variable)) return new VirtualGpu(directory);
    std::fputs("warpfit: this program was built by `warpfit check`, and runs only under it\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpfit: %s\n", error.what());
  }
  _exit(exit_incomplete);
}

}  // namespace

VirtualGpu::VirtualGpu(const fs::path& directory)
    : request(read_trace_request(directory)),
      device(with_some_sms(request.device)),
      writer(directory),
      log(writer),
      snapshots(writer, memory, request.most_snapshots),
      races([this](const Finding& finding) { log.add(finding); }) {
  for (int number = 0; number < request.cpu.gpus; ++number) contexts.emplace_back(number, memory, request);
  if (!request.readback_store.empty()) readbacks.emplace(directory, request.readback_store);
  if (request.checks) catch_faults();
}

void VirtualGpu::reset() {
  Context& own = context();
  wait_on_host(own.all_work);
  for (exec::Allocation* allocation : memory.live_allocations()) {
    if (allocation->device == current_device && allocation->placement != exec::Placement::variable &&
        !own.modules.is_variable(*allocation) && !pooled.contains(allocation->address) &&
        !allocation->is_reserved)
      deallocate(*allocation);
  }
  own.modules.reset();
  own.peers.clear();
  own.heap_limit = Context::default_heap_limit;
  own.stack_limit = Context::default_stack_limit;
  own.heap_bytes = 0;
  for (const auto& capture : std::exchange(captures, {})) capture->graph.reset();
}

void VirtualGpu::finish() {
  // Another thread may be in a launch that never ends.
  if (owner != getpid() || (queue.is_empty() && !std::unique_lock(mutex, std::try_to_lock))) return;
  const Call call;
  failed_calls.report_all();
  repeated_calls.write_all();
  for (const Finding& finding : leaks.all()) log.add(finding);
  for (const Context& each : contexts) {
    if (Queue::host_function() == nullptr && !queue.wait_for(each.all_work, std::chrono::seconds(2)))
      return log.add_problem(
          "the program ended while a host function held up its stream; wait for that first");
  }
}

bool VirtualGpu::is_forked() {
  pid_t first = 0;
  const pid_t own = getpid();
  return !owner.compare_exchange_strong(first, own) && first != own;
}

Call::Call() {
  // The finder takes the interpreter's lock, which a thread that waits for this one may hold.
  if (const auto finder = line_finder.load(); finder != nullptr && line_of_call == nullptr)
    line_of_call = &(line_ = finder());
  Lock::lock();
}

Call::~Call() {
  Lock::unlock();
  if (line_of_call == &line_) line_of_call = nullptr;
}

void Call::Lock::lock() {
  gpu().mutex.lock();
  gpu().guard.enter();
}

void Call::Lock::unlock() {
  gpu().guard.leave();
  gpu().mutex.unlock();
}

void ending_on_errors(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    end_program("warpfit ran out of memory; check a smaller size, or use --sample");
  } catch (const std::exception& error) {
    end_program(error.what());
  }
}

void note_accesses(const checks::Actor& actor, const checks::Accesses& accesses, int device,
                   const checks::StreamRaces::Namer& name) {
  if (!gpu().request.checks) return;
  gpu().reservations.check(actor, accesses, device);
  gpu().races.add(actor, accesses, name);
  gpu().guard.watch(accesses);
}

VirtualGpu& gpu() {
  static VirtualGpu* const instance = started = start();
  return *instance;
}

VirtualGpu* gpu_if_started() { return started; }

SourceLine call_site() {
  if (line_of_call != nullptr) return *line_of_call;
  const auto finder = line_finder.load();
  return finder != nullptr ? finder() : warpfit::call_site(gpu().request.library_roots);
}

void find_lines_with(SourceLine (*finder)()) { line_finder = finder; }

std::size_t total_memory() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

void end_program(const std::string& why) {
  // Not every stream: a thread that waits for input holds the lock of its own.
  std::fflush(stdout);
  try {
    gpu().writer.add_problem(why, true);
  } catch (const std::exception&) {
    // The log has noted its own failure.
    _exit(exit_incomplete);
  }
  _exit(exit_incomplete);
}

}  // namespace warpfit::vgpu
