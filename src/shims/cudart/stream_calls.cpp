#include <algorithm>
#include <list>

#include "shims/cudart/handles.hpp"

using namespace warpfit::cudart;

// The build defines it for a program made with --default-stream=per-thread.
extern "C" [[gnu::weak, gnu::visibility("default")]] const char warpfit_per_thread_streams;

namespace {

bool is_null_stream_per_thread = &warpfit_per_thread_streams != nullptr;

// Not being ready is no error that cudaGetLastError gives.
cudaError_t query(const std::function<bool()>& is_ready) {
  bool answer = true;
  const cudaError_t error = api([&] { answer = is_ready(); });
  return answer ? error : cudaErrorNotReady;
}

}  // namespace

Stream& warpfit::cudart::stream_at(cudaStream_t handle) {
  if (handle == nullptr || handle == synchronously())
    handle = is_null_stream_per_thread ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) return gpu().context().legacy_stream;
  if (handle != cudaStreamPerThread) return Handles<Stream>::at(handle);
  // A thread's streams outlive it, since their work may.
  static auto& all = *new std::list<std::map<int, Stream>>;
  thread_local auto* const own = &all.emplace_back();
  if (!own->contains(current_device)) own->emplace(current_device, Stream{.device = current_device});
  return own->at(current_device);
}

void warpfit::cudart::submit(cudaStream_t stream, Operation operation) {
  vgpu::submit(stream_at(stream), {std::move(operation), vgpu::call_site(), stream == synchronously()});
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return api([&] {
    require(flags <= cudaStreamNonBlocking);
    Handles<Stream>::create(
        stream, {flags == cudaStreamNonBlocking ? Stream::Kind::non_blocking : Stream::Kind::blocking,
                 std::clamp(priority, greatest_priority, 0), device_in_use()});
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithPriority(stream, 0, 0); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return api([&] { Handles<Stream>::destroy(stream); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return api(
      [&] { out(flags) = stream_at(stream).kind == Stream::Kind::non_blocking ? cudaStreamNonBlocking : 0; });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return api([&] { out(priority) = stream_at(stream).priority; });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return api([&] { out(id) = reinterpret_cast<std::uintptr_t>(&stream_at(stream)); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return api([&] { out(device) = stream_at(stream).device; });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID /*attribute*/,
                                   const cudaStreamAttrValue* /*value*/) {
  return api([&] { stream_at(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return api([&] { synchronize(stream_at(stream)); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return query([&] { return synchronize(stream_at(stream), true); });
}

cudaError_t cudaDeviceSynchronize() { return api(synchronize_device); }

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return api([&] { submit(stream, HostFunction{[=] { function(data); }}); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned /*flags*/) {
  const cudaError_t error = api([&] {
    require_not_capturing(stream_at(stream));
    submit(stream, HostFunction{
                       [=] { callback(stream, static_cast<cudaError_t>(gpu().sticky_error.load()), data); }});
  });
  // After a kernel has failed, it is still called, and told.
  if (error != cudaErrorAssert && error != cudaErrorLaunchFailure) return error;
  callback(stream, error, data);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return api([&] {
    require(flags <= (cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess));
    require((flags & cudaEventInterprocess) == 0 || (flags & cudaEventDisableTiming) != 0);
    const Event made{current_device};
    made.state->is_timed = (flags & cudaEventDisableTiming) == 0;
    Handles<Event>::create(event, made);
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api([&] { Handles<Event>::destroy(event); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return api([&] { record(Handles<Event>::at(event), stream_at(stream), flags == cudaEventRecordExternal); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api([&] { synchronize(Handles<Event>::at(event)); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return query([&] { return synchronize(Handles<Event>::at(event), true); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return query([&] {
    const Event& first = Handles<Event>::at(start);
    const Event& second = Handles<Event>::at(end);
    if (!first.state->clock || !second.state->clock || !first.state->is_timed || !second.state->is_timed)
      throw Failure{Status::invalid_handle,
                    "one of its events was never recorded, or has cudaEventDisableTiming",
                    "record both events first"};
    if (!gpu().queue.has_run(*first.state->clock) || !gpu().queue.has_run(*second.state->clock)) return false;
    out(milliseconds) = static_cast<float>((second.state->microseconds - first.state->microseconds) / 1e3);
    return true;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return api([&] { wait_for(Handles<Event>::at(event), stream_at(stream), flags == cudaEventWaitExternal); });
}

// Where only some files are built so, the legacy stream stands in, which cannot be captured.
WARPFIT_EXPORT cudaError_t cudaStreamBeginCapture_ptsz(cudaStream_t stream, cudaStreamCaptureMode mode) {
  const cudaError_t error = api([] { is_null_stream_per_thread = true; });
  return error != cudaSuccess ? error : cudaStreamBeginCapture(stream, mode);
}
