#include "intake/inject/recorder.hpp"

#include <algorithm>

#include "driver/driver.hpp"
#include "intake/inject/call_data.hpp"
#include "intake/inject/memory_calls.hpp"
#include "intake/inject/snapshot.hpp"
#include "launch/faults.hpp"
#include "launch/signature.hpp"

namespace warpfit::inject {
namespace {

using namespace std::chrono_literals;

// What a thread carries from the start of a driver call to its return.
struct CallInProgress {
  int depth = 0;
  std::shared_lock<std::shared_timed_mutex> passing;
  std::unique_lock<std::shared_timed_mutex> alone;
  std::optional<Launch> recording;
};

// Never destroyed: programs call the driver from their exit handlers, after thread-local objects are gone.
CallInProgress& this_call() {
  thread_local auto* const call = new CallInProgress;
  return *call;
}

bool starts_gpu_work(std::string_view name) {
  return std::ranges::any_of(
      std::array{"cuLaunch", "cuMem", "cuGraphLaunch", "cuStreamBeginCapture", "cuStreamWrite",
                 "cuStreamBatchMemOp", "cuIpc", "cuExternalMemory", "cuGraphicsResourceGetMappedPointer"},
      [name](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace

Recorder::Recorder(Parts& parts, std::string kernel_pattern)
    : parts_(parts), kernel_pattern_(std::move(kernel_pattern)) {}

void Recorder::before_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (!starts_gpu_work(data.functionName) || this_call().depth++ > 0) return;
  if (const auto call = read_launch_call(id, data); call && wants_snapshot(*call)) begin_snapshot(*call);
  if (!this_call().alone) this_call().passing = std::shared_lock(gate_);
  follow_memory_call(id, data, graphs_being_built_ > 0, allocations_);
}

void Recorder::after_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const CUresult result = result_of(data);
  if (driver::is_kernel_fault(result) && !fault_reported_.exchange(true)) {
    parts_.add_loss(fmt::format("one of the program's kernels failed: {}", driver::describe(result)));
  }
  follow_objects(id, data);
  if (!starts_gpu_work(data.functionName) || this_call().depth == 0) return;
  if (--this_call().depth > 0) return;

  const auto passing = std::move(this_call().passing);
  const auto alone = std::move(this_call().alone);
  follow_memory_call(id, data, graphs_being_built_ > 0, allocations_);
  if (result == CUDA_SUCCESS && !this_call().recording) return;
  if (const auto call = read_launch_call(id, data)) {
    if (this_call().recording) finish_snapshot(*call, result);
    if (result != CUDA_SUCCESS && !driver::is_kernel_fault(result)) report_refusal(*call, result);
  }
}

bool Recorder::wants_snapshot(const LaunchCall& call) {
  // Asking about the context's work would spoil the graph. The tally lists these launches.
  if (graphs_being_built_ > 0 || fault_reported_) return false;
  const std::scoped_lock lock(mutex_);
  const auto [selected, is_new] = selected_.try_emplace(call.symbol);
  if (is_new) selected->second = matches_kernel(kernel_pattern_, call.symbol);
  if (!selected->second) return false;

  const Quota::Want want = quota_.want(call.symbol, call.shape);
  if (want == Quota::Want::too_many_shapes && passed_over_.emplace(call.symbol, call.shape).second) {
    Launch launch = call.describe();
    launch.obstacle = quota_.why_passed_over();
    parts_.add(launch);
  }
  if (want == Quota::Want::other_arguments) return quota_.differs(call.symbol, call.shape, identity_of(call));
  return want == Quota::Want::first;
}

std::vector<Argument> Recorder::identity_of(const LaunchCall& call) const {
  std::vector<Argument> identity = call.arguments();
  for_each_word(identity, [&](std::size_t index, std::size_t offset, std::uint64_t word) {
    if (allocations_.holds(word)) set_word(identity[index], offset, 0);
  });
  set_word(identity.emplace_back(8), 0, reinterpret_cast<std::uint64_t>(call.handle));
  return identity;
}

void Recorder::begin_snapshot(const LaunchCall& call) {
  std::unique_lock alone(gate_, 5s);
  // Another thread may have taken this launch while we waited.
  if (alone && !wants_snapshot(call)) return;
  Launch launch = call.describe();
  try {
    if (!alone) throw Error("another thread of the program never left the driver");
    require_replayable(call);
    if (!wait_for_gpu(call.context)) throw Error("other kernels kept running beside it");
    launch.snapshots.push_back(take_snapshot(call, modules_, allocations_, parts_.directory(), room_));
    this_call().recording = std::move(launch);
    this_call().alone = std::move(alone);
  } catch (const std::exception& error) {
    launch.obstacle = error.what();
    parts_.add(launch);
    const std::scoped_lock lock(mutex_);
    quota_.failed(call.symbol, call.shape);
  }
}

void Recorder::finish_snapshot(const LaunchCall& call, CUresult result) {
  Launch launch = *std::exchange(this_call().recording, std::nullopt);
  if (result != CUDA_SUCCESS) return;
  {
    const std::scoped_lock lock(mutex_);
    quota_.taken(call.symbol, call.shape, identity_of(call));
  }
  try {
    if (!wait_for_gpu(call.context)) throw Error("it ran for too long, or waits for other work");
    note_results(launch.snapshots.front());
  } catch (const std::exception& error) {
    launch.snapshots.clear();
    launch.obstacle = error.what();
    if (const auto* failure = dynamic_cast<const driver::DriverError*>(&error);
        failure != nullptr && driver::is_kernel_fault(failure->code())) {
      fault_reported_ = true;
      launch.obstacle = fmt::format("it fails in the program itself: {}", driver::describe(failure->code()));
      if (failure->code() == CUDA_ERROR_ILLEGAL_ADDRESS) launch.findings.push_back(illegal_address());
      if (failure->code() == CUDA_ERROR_MISALIGNED_ADDRESS) launch.findings.push_back(misaligned_address());
    }
  }
  parts_.add(launch);
}

void Recorder::require_replayable(const LaunchCall& call) {
  const Signature signature = parse_signature(call.symbol);
  if (signature.name.starts_with("nccl")) throw Error("it exchanges data with other GPUs");
  const std::vector<Argument> arguments = call.arguments();
  if (signature.parameters.size() != arguments.size()) return;
  // Handles hidden in structs go unseen here; their replay then fails to reproduce the program's results.
  const std::scoped_lock lock(mutex_);
  for_each_word(arguments, [&](std::size_t index, std::size_t, std::uint64_t word) {
    if (signature.parameters[index] == "unsigned long long" && texture_handles_.contains(word)) {
      throw Error("it takes a texture or surface object");
    }
  });
}

bool Recorder::wait_for_gpu(CUcontext context) {
  // A persistent kernel should cost the long wait once, not at every launch.
  gpu_stayed_busy_ = !wait_until_idle(context, gpu_stayed_busy_ ? 100ms : 10s);
  return !gpu_stayed_busy_;
}

void Recorder::report_refusal(const LaunchCall& call, CUresult result) {
  const std::scoped_lock lock(mutex_);
  quota_.failed(call.symbol, call.shape);
  if (!refused_.emplace(call.symbol, call.shape).second) return;
  Launch launch = call.describe();
  launch.obstacle = "the driver refused it";
  launch.findings.push_back(refused_launch(launch, driver::describe(result)));
  parts_.add(launch);
}

void Recorder::follow_objects(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const std::string_view name = data.functionName;
  const CUresult result = result_of(data);
  // With these two answers, the stream is not one that began a capture.
  const bool ends_nothing =
      result == CUDA_ERROR_ILLEGAL_STATE || result == CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  if (name.starts_with("cuStreamEndCapture") && !ends_nothing && graphs_being_built_ > 0)
    --graphs_being_built_;
  if (result != CUDA_SUCCESS) return;
  if (name.starts_with("cuStreamBeginCapture")) ++graphs_being_built_;
  if (name == "cuModuleLoad" || name.starts_with("cuModuleLoadData") || name == "cuModuleLoadFatBinary") {
    modules_.name_latest(*parameters<cuModuleLoad_params>(data).module);
  }
  if (id == CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate || id == CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate) {
    const std::scoped_lock lock(mutex_);
    texture_handles_.insert(*parameters<cuTexObjectCreate_params>(data).pTexObject);
  }
}

}  // namespace warpfit::inject
