#include "intake/stand_in/streams.hpp"

namespace warpfit::stand_in {

Node& Graph::add(cudaGraphNodeType type, Work work) {
  return nodes.emplace_back(Node{type, std::move(work), {}, nodes.size()});
}

std::vector<std::size_t> Graph::order() const {
  std::vector<std::size_t> waiting(nodes.size());
  std::vector<std::vector<std::size_t>> dependents(nodes.size());
  std::vector<std::size_t> order;
  for (const Node& node : nodes) {
    waiting[node.index] = node.dependencies.size();
    for (const std::size_t before : node.dependencies) dependents[before].push_back(node.index);
    if (node.dependencies.empty()) order.push_back(node.index);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const std::size_t after : dependents[order[done]]) {
      if (--waiting[after] == 0) order.push_back(after);
    }
  }
  require(order.size() == nodes.size());
  return order;
}

void Graph::run() const {
  for (const std::size_t index : order()) nodes[index].work();
}

Stream& stream_at(cudaStream_t handle) {
  static auto* const legacy = new Stream;
  thread_local auto* const own = new Stream;
  if (handle == nullptr || handle == cudaStreamLegacy) return *legacy;
  return handle == cudaStreamPerThread ? *own : Handles<Stream>::at(handle);
}

void submit(cudaStream_t stream, cudaGraphNodeType type, Work work) {
  Capture* const capture = stream_at(stream).capturing();
  if (capture == nullptr) return work();
  require(!capture->is_spoiled, cudaErrorStreamCaptureInvalidated);
  Node& node = capture->graph->add(type, std::move(work));
  if (node.index != 0) node.dependencies = {node.index - 1};
}

void require_not_capturing(Capture* capture) {
  if (capture == nullptr) return;
  capture->is_spoiled = true;
  throw Failure{cudaErrorStreamCaptureUnsupported};
}

}  // namespace warpfit::stand_in
