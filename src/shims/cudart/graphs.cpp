#include "shims/cudart/graphs.hpp"

#include <span>

#include "shims/cudart/commands.hpp"
#include "vgpu/launcher.hpp"

namespace warpfit::cudart {

std::shared_ptr<Graph> shared_graph_at(cudaGraph_t handle) {
  for (const auto& capture : gpu().captures) {
    if (capture->graph.get() == reinterpret_cast<Graph*>(handle)) return capture->graph;
  }
  Handles<Graph>::at(handle, cudaErrorInvalidValue);
  return Handles<Graph>::all().at(handle);
}

Node& node_in(Graph& graph, cudaGraphNode_t handle) {
  Node& node = node_at(handle);
  require(node.index < graph.nodes.size() && &graph.nodes[node.index] == &node);
  return node;
}

void require_plain_edges(const cudaGraphEdgeData* edges, std::size_t count) {
  for (const cudaGraphEdgeData& edge : std::span(edges, edges != nullptr ? count : 0)) {
    if (edge.type != cudaGraphDependencyTypeDefault || edge.from_port != 0)
      not_covered("a programmatic edge of a graph");
  }
}

// In the order of Operation.
cudaGraphNodeType type_of(const Node& node) {
  constexpr std::array types{
      cudaGraphNodeTypeEmpty,       cudaGraphNodeTypeKernel,    cudaGraphNodeTypeMemcpy,
      cudaGraphNodeTypeMemset,      cudaGraphNodeTypeMemAlloc,  cudaGraphNodeTypeMemFree,
      cudaGraphNodeTypeEventRecord, cudaGraphNodeTypeWaitEvent, cudaGraphNodeTypeHost,
      cudaGraphNodeTypeGraph,       cudaGraphNodeTypeKernel,    cudaGraphNodeTypeConditional};
  static_assert(types.size() == std::variant_size_v<Operation>);
  return types[node.command.operation.index()];
}

Command validated(Operation operation) {
  Command command{std::move(operation), vgpu::call_site()};
  validate(command, true);
  return command;
}

Operation launch_of(const cudaKernelNodeParams* launch) {
  if (out(launch).extra != nullptr) not_covered("a kernel node with packed arguments");
  return launch_command(gpu().context().modules.kernel(launch->func),
                        shape_of(launch->gridDim, launch->blockDim, launch->sharedMemBytes),
                        launch->kernelParams, false, vgpu::call_site())
      .operation;
}

}  // namespace warpfit::cudart
