// The calls that capture streams into a graph.
#include <algorithm>
#include <span>

#include "shims/cudart/graphs.hpp"

using namespace warpfit::cudart;

namespace {

std::set<std::size_t> indices_in(Graph& graph, const cudaGraphNode_t* nodes, const cudaGraphEdgeData* edges,
                                 std::size_t count) {
  require(nodes != nullptr || count == 0);
  require_plain_edges(edges, count);
  std::set<std::size_t> indices;
  for (cudaGraphNode_t node : std::span(nodes, count)) indices.insert(node_in(graph, node).index);
  return indices;
}

}  // namespace

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return api(
      [&] { begin_capture(stream_at(stream), static_cast<CaptureMode>(mode), std::make_shared<Graph>()); });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t* after, const cudaGraphEdgeData* edges,
                                          size_t count, cudaStreamCaptureMode mode) {
  return api([&] {
    std::set<std::size_t> last = indices_in(graph_at(graph), after, edges, count);
    begin_capture(stream_at(stream), static_cast<CaptureMode>(mode), shared_graph_at(graph));
    stream_at(stream).point.nodes = std::move(last);
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* nodes,
                                                const cudaGraphEdgeData* edges, size_t count,
                                                unsigned flags) {
  return api([&] {
    Stream& own = stream_at(stream);
    require(own.capturing() != nullptr, Status::illegal_state);
    std::set<std::size_t> given = indices_in(*own.capturing()->graph, nodes, edges, count);
    if (flags == cudaStreamSetCaptureDependencies) {
      // The program has taken on what follows the nodes that it drops.
      for (const std::size_t index : std::exchange(own.point.nodes, {}))
        own.capturing()->released.insert(index);
    }
    own.point.nodes.merge(given);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return api([&] {
    if (graph != nullptr) *graph = nullptr;
    const std::shared_ptr<Graph> captured = end_capture(stream_at(stream));
    Handles<Graph>::share(captured);
    if (graph != nullptr) *graph = reinterpret_cast<cudaGraph_t>(captured.get());
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** dependencies, const cudaGraphEdgeData** edges,
                                     size_t* count) {
  return api([&] {
    require(stream_at(stream).kind != Stream::Kind::legacy ||
                std::ranges::none_of(gpu().captures, &StreamCapture::has_blocking_stream),
            cudaErrorStreamCaptureImplicit);
    const StreamCapture* const capture = stream_at(stream).capturing();
    out(status) = capture == nullptr        ? cudaStreamCaptureStatusNone
                  : capture->is_invalidated ? cudaStreamCaptureStatusInvalidated
                                            : cudaStreamCaptureStatusActive;
    if (capture == nullptr) return;
    const std::set<std::size_t>& last = stream_at(stream).point.nodes;
    // They must last until the next call on the stream.
    static auto* const lists =
        new std::map<cudaStream_t, std::pair<std::vector<cudaGraphNode_t>, std::vector<cudaGraphEdgeData>>>;
    auto& [nodes, plain_edges] = (*lists)[stream] = {};
    for (const std::size_t index : last)
      nodes.push_back(reinterpret_cast<cudaGraphNode_t>(&capture->graph->nodes[index]));
    plain_edges.resize(last.size());
    if (dependencies != nullptr) *dependencies = nodes.data();
    if (edges != nullptr) *edges = plain_edges.data();
    if (count != nullptr) *count = last.size();
    if (graph != nullptr) *graph = reinterpret_cast<cudaGraph_t>(capture->graph.get());
    if (id != nullptr) *id = capture->id;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return api([&] {
    *mode = static_cast<cudaStreamCaptureMode>(
        std::exchange(thread_capture_mode, static_cast<CaptureMode>(out(mode))));
  });
}
