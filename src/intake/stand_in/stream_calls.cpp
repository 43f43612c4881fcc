#include <chrono>

#include "intake/stand_in/streams.hpp"

using namespace warpfit::stand_in;

namespace {

struct Event {
  unsigned flags = 0;
  std::optional<std::chrono::steady_clock::time_point> time{};
  std::shared_ptr<Capture> capture{};  // in which it was last recorded
};

cudaError_t await_event(cudaEvent_t event) {
  return api([&] {
    const Event& known = Handles<Event>::at(event);
    require(!known.capture || !known.capture->graph, cudaErrorCapturedEvent);
  });
}

}  // namespace

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return api([&] { Handles<Stream>::create(stream, {flags, priority}); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithPriority(stream, 0, 0); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return api([&] { Handles<Stream>::destroy(stream); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return api([&] { out(flags) = stream_at(stream).flags; });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return api([&] { out(priority) = stream_at(stream).priority; });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return api([&] { out(id) = reinterpret_cast<std::uintptr_t>(&stream_at(stream)); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t /*stream*/, int* device) { return cudaGetDevice(device); }

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID /*attribute*/,
                                   const cudaStreamAttrValue* /*value*/) {
  return api([&] { stream_at(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return api([&] { require_not_capturing(stream_at(stream).capturing()); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaDeviceSynchronize() {
  return api([] {
    for (const auto& [handle, stream] : Handles<Stream>::all()) require_not_capturing(stream->capturing());
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return api([&] { submit(stream, cudaGraphNodeTypeHost, [=] { function(data); }); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned /*flags*/) {
  const cudaError_t error = cudaStreamSynchronize(stream);
  if (error == cudaSuccess) callback(stream, error, data);
  return error;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return api([&] { Handles<Event>::create(event, {flags}); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api([&] { Handles<Event>::destroy(event); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return api([&] {
    const auto record = [event] { Handles<Event>::at(event).time = std::chrono::steady_clock::now(); };
    const bool only_orders = stream_at(stream).capturing() != nullptr && flags != cudaEventRecordExternal;
    Handles<Event>::at(event).capture = only_orders ? stream_at(stream).capture : nullptr;
    if (!only_orders) submit(stream, cudaGraphNodeTypeEventRecord, record);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return await_event(event); }

cudaError_t cudaEventQuery(cudaEvent_t event) { return await_event(event); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return api([&] {
    const Event& first = Handles<Event>::at(start);
    const Event& second = Handles<Event>::at(end);
    require(first.time && second.time && ((first.flags | second.flags) & cudaEventDisableTiming) == 0,
            cudaErrorInvalidResourceHandle);
    out(milliseconds) = std::chrono::duration<float, std::milli>(*second.time - *first.time).count();
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return api([&] {
    Stream& waiting = stream_at(stream);
    const std::shared_ptr<Capture>& capture = Handles<Event>::at(event).capture;
    if (capture && capture->graph) waiting.capture = capture;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return api([&] {
    static unsigned long long captures = 0;
    require(stream != nullptr && stream != cudaStreamLegacy, cudaErrorStreamCaptureUnsupported);
    require(stream_at(stream).capturing() == nullptr, cudaErrorIllegalState);
    stream_at(stream).capture = std::make_shared<Capture>(Capture{.origin = stream, .id = ++captures});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return api([&] {
    Capture* const capture = stream_at(stream).capturing();
    require(capture != nullptr, cudaErrorIllegalState);
    require(capture->origin == stream, cudaErrorStreamCaptureUnmatched);
    const std::unique_ptr<Graph> captured = std::move(capture->graph);
    out(graph) = nullptr;
    require(!capture->is_spoiled, cudaErrorStreamCaptureInvalidated);
    Handles<Graph>::create(graph, std::move(*captured));
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** dependencies,
                                     const cudaGraphEdgeData** /*edges*/, size_t* /*count*/) {
  return api([&] {
    const Capture* const capture = stream_at(stream).capturing();
    out(status) = capture == nullptr    ? cudaStreamCaptureStatusNone
                  : capture->is_spoiled ? cudaStreamCaptureStatusInvalidated
                                        : cudaStreamCaptureStatusActive;
    if (capture == nullptr) return;
    if (graph != nullptr || dependencies != nullptr) not_covered("the graph of a capture that has not ended");
    if (id != nullptr) *id = capture->id;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  return api([&] { std::swap(out(mode), current); });
}
