// The calls that instantiate, update and launch graphs.
#include <algorithm>

#include "shims/cudart/graphs.hpp"

using namespace warpfit::cudart;

namespace {

// A graph as it was when it was instantiated.
struct Executable {
  std::shared_ptr<Graph> graph;
  bool frees_on_launch = false;
};

Executable& executable_at(cudaGraphExec_t handle) {
  return Handles<Executable>::at(handle, cudaErrorInvalidValue);
}

}  // namespace

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return api([&] {
    auto instance = std::make_shared<Graph>(graph_at(graph).instance());
    // Two instances would share its addresses.
    const std::vector<std::uint64_t> addresses = graph_at(graph).allocations();
    const auto shares_them = [&](const auto& other) {
      return other.second->graph->allocations() == addresses;
    };
    require(addresses.empty() || std::ranges::none_of(Handles<Executable>::all(), shares_them),
            cudaErrorNotSupported);
    Handles<Executable>::create(
        executable, {std::move(instance), (flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0});
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* launch) {
  return api([&] {
    if (!executable_at(executable).graph->bodies().empty())
      not_covered("a change to one node of an instance with conditional nodes");
    std::deque<Node>& nodes = executable_at(executable).graph->nodes;
    require(node_at(node).index < nodes.size() && type_of(node_at(node)) == cudaGraphNodeTypeKernel);
    nodes[node_at(node).index].command = validated(launch_of(launch));
  });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* result) {
  return api([&] {
    Graph& old = *executable_at(executable).graph;
    const auto differs = [&](auto part) {
      return !std::ranges::equal(old.nodes, graph_at(graph).nodes, {}, part, part);
    };
    out(result) = {differs(&Node::dependencies) ? cudaGraphExecUpdateErrorTopologyChanged
                   : differs(type_of)           ? cudaGraphExecUpdateErrorNodeTypeChanged
                                                : cudaGraphExecUpdateSuccess,
                   nullptr, nullptr};
    require(result->result == cudaGraphExecUpdateSuccess, cudaErrorGraphExecUpdateFailure);
    Graph updated = graph_at(graph).instance();
    updated.last_launch = old.last_launch;
    old = std::move(updated);
  });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t /*stream*/) {
  return api([&] { executable_at(executable); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return api([&] {
    require_not_capturing(stream_at(stream));
    const auto& [graph, frees_on_launch] = executable_at(executable);
    const auto is_held = [](std::uint64_t address) { return gpu().held_by_graphs.contains(address); };
    if (!frees_on_launch && std::ranges::any_of(graph->allocations(), is_held)) {
      gpu().log.add_problem(
          "a graph is launched again while it holds its memory, which fails; free that within the graph, or "
          "use cudaGraphInstantiateFlagAutoFreeOnLaunch");
      throw reported(Status::invalid_value);
    }
    submit(stream, GraphLaunch{graph});
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return api([&] { Handles<Executable>::destroy(executable); });
}
