#include <algorithm>
#include <span>

#include "shims/cudart/commands.hpp"
#include "shims/cudart/handles.hpp"
#include "vgpu/allocation.hpp"
#include "vgpu/execute.hpp"
#include "vgpu/launcher.hpp"

using namespace warpfit::cudart;

namespace {

// A graph as it was when it was instantiated.
struct Executable {
  std::shared_ptr<Graph> graph;
  bool frees_on_launch = false;
};

// The references that the program holds. The destructor runs when the last of these and of the graphs' is
// gone.
struct UserObject {
  std::vector<std::shared_ptr<void>> references;
};

Graph* graph_being_captured(cudaGraph_t handle) {
  for (const auto& capture : gpu().captures) {
    if (capture->graph.get() == reinterpret_cast<Graph*>(handle)) return capture->graph.get();
  }
  return nullptr;
}

Graph& graph_at(cudaGraph_t handle) {
  if (graph_being_captured(handle) != nullptr) not_covered("the nodes of a capture that has not ended");
  return Handles<Graph>::at(handle, cudaErrorInvalidValue);
}

Executable& executable_at(cudaGraphExec_t handle) {
  return Handles<Executable>::at(handle, cudaErrorInvalidValue);
}

Node& node_at(cudaGraphNode_t handle) { return out(reinterpret_cast<Node*>(handle)); }

Node& node_in(Graph& graph, cudaGraphNode_t handle) {
  Node& node = node_at(handle);
  require(node.index < graph.nodes.size() && &graph.nodes[node.index] == &node);
  return node;
}

void add_once(std::vector<std::size_t>& dependencies, const Node& before) {
  require(std::ranges::count(dependencies, before.index) == 0);
  dependencies.push_back(before.index);
}

// In the order of Operation.
cudaGraphNodeType type_of(const Node& node) {
  constexpr std::array types{
      cudaGraphNodeTypeEmpty,       cudaGraphNodeTypeKernel,    cudaGraphNodeTypeMemcpy,
      cudaGraphNodeTypeMemset,      cudaGraphNodeTypeMemAlloc,  cudaGraphNodeTypeMemFree,
      cudaGraphNodeTypeEventRecord, cudaGraphNodeTypeWaitEvent, cudaGraphNodeTypeHost,
      cudaGraphNodeTypeGraph,       cudaGraphNodeTypeKernel};
  static_assert(types.size() == std::variant_size_v<Operation>);
  return types[node.command.operation.index()];
}

bool manages_memory(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return type_of(node) == cudaGraphNodeTypeMemAlloc || type_of(node) == cudaGraphNodeTypeMemFree;
  });
}

Command validated(Operation operation) {
  Command command{std::move(operation), warpfit::vgpu::call_site()};
  validate(command, true);
  return command;
}

cudaError_t add_node(cudaGraphNode_t* handle, cudaGraph_t graph,
                     std::span<const cudaGraphNode_t> dependencies, const std::function<Operation()>& make) {
  return api([&] {
    std::vector<std::size_t> indices;
    for (cudaGraphNode_t before : dependencies) add_once(indices, node_in(graph_at(graph), before));
    out(handle) =
        reinterpret_cast<cudaGraphNode_t>(&graph_at(graph).add(validated(make()), std::move(indices)));
  });
}

Operation launch_of(const cudaKernelNodeParams* launch) {
  if (out(launch).extra != nullptr) not_covered("a kernel node with packed arguments");
  return launch_command(gpu().context().modules.kernel(launch->func),
                        shape_of(launch->gridDim, launch->blockDim, launch->sharedMemBytes),
                        launch->kernelParams, false, warpfit::vgpu::call_site())
      .operation;
}

}  // namespace

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  return api([&] { Handles<Graph>::create(graph, {}); });
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return api([&] {
    require(!manages_memory(graph_at(graph)), cudaErrorNotSupported);
    Handles<Graph>::create(clone, graph_at(graph));
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return api([&] { Handles<Graph>::destroy(graph); });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* data, cudaHostFn_t destroy,
                                 unsigned references, unsigned flags) {
  return api([&] {
    require(destroy != nullptr && references != 0 && flags == cudaUserObjectNoDestructorSync);
    Handles<UserObject>::create(object, {{references, std::shared_ptr<void>(data, destroy)}});
  });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags) {
  return api([&] {
    std::vector<std::shared_ptr<void>>& references =
        Handles<UserObject>::at(object, cudaErrorInvalidValue).references;
    const bool moves = flags == cudaGraphUserObjectMove;
    require(count != 0 && references.size() >= (moves ? count : 1));
    Graph* const captured = graph_being_captured(graph);
    auto& held = (captured != nullptr ? *captured : graph_at(graph)).user_objects;
    held.insert(held.end(), count, references.back());
    if (moves) references.resize(references.size() - count);
  });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   size_t count, const cudaKernelNodeParams* launch) {
  return add_node(node, graph, {after, count}, [&] { return launch_of(launch); });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   size_t count, const cudaMemcpy3DParms* copy) {
  return add_node(node, graph, {after, count}, [&] { return copy_of(out(copy)); });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                     size_t count, void* to, const void* from, size_t bytes,
                                     cudaMemcpyKind kind) {
  return add_node(node, graph, {after, count}, [&] {
    return copy_of({address_of(to)}, {address_of(from)}, {bytes, 1, 1}, kind);
  });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   size_t count, const cudaMemsetParams* fill) {
  return add_node(node, graph, {after, count}, [&] {
    require(std::has_single_bit(out(fill).elementSize) && fill->elementSize <= sizeof fill->value);
    return Fill{{address_of(fill->dst), fill->pitch},
                {fill->width * fill->elementSize, fill->height, 1},
                fill->value,
                fill->elementSize};
  });
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                     size_t count, cudaMemAllocNodeParams* request) {
  return add_node(node, graph, {after, count}, [&] {
    const Allocate allocate = reserve_for_graph(out(request).bytesize);
    request->dptr = reinterpret_cast<void*>(allocate.address);
    return allocate;
  });
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                    size_t count, void* pointer) {
  return add_node(node, graph, {after, count}, [&] { return Free{address_of(pointer)}; });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                 size_t count, const cudaHostNodeParams* call) {
  return add_node(node, graph, {after, count},
                  [&] { return HostFunction{[kept = out(call)] { kept.fn(kept.userData); }}; });
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                        const cudaGraphNode_t* after, size_t count, cudaEvent_t event) {
  return add_node(node, graph, {after, count}, [&] { return RecordEvent{Handles<Event>::at(event).state}; });
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                      size_t count, cudaEvent_t event) {
  return add_node(node, graph, {after, count}, [&] { return WaitForEvent{Handles<Event>::at(event).state}; });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                  size_t count) {
  return add_node(node, graph, {after, count}, [] { return Empty{}; });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                       size_t count, cudaGraph_t child) {
  return add_node(node, graph, {after, count},
                  [&] { return GraphLaunch{std::make_shared<Graph>(graph_at(child))}; });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData* /*edges*/,
                                     size_t count) {
  return api([&] {
    for (std::size_t edge = 0; edge < count; ++edge)
      add_once(node_in(graph_at(graph), to[edge]).dependencies, node_in(graph_at(graph), from[edge]));
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return api([&] {
    std::deque<Node>& all = graph_at(graph).nodes;
    for (std::size_t index = 0; nodes != nullptr && index < out(count); ++index)
      nodes[index] = index < all.size() ? reinterpret_cast<cudaGraphNode_t>(&all[index]) : nullptr;
    out(count) = nodes == nullptr ? all.size() : std::min(*count, all.size());
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return api([&] { out(type) = type_of(node_at(node)); });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* launch) {
  return api([&] {
    require(type_of(node_at(node)) == cudaGraphNodeTypeKernel);
    node_at(node).command = validated(launch_of(launch));
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return api([&] {
    graph_at(graph).order();
    // Two instances would share its addresses.
    const std::vector<std::uint64_t> addresses = graph_at(graph).allocations();
    const auto shares_them = [&](const auto& other) {
      return other.second->graph->allocations() == addresses;
    };
    require(addresses.empty() || std::ranges::none_of(Handles<Executable>::all(), shares_them),
            cudaErrorNotSupported);
    Handles<Executable>::create(executable, {std::make_shared<Graph>(graph_at(graph)),
                                             (flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0});
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* launch) {
  return api([&] {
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
    old.nodes = graph_at(graph).nodes;
    old.user_objects = graph_at(graph).user_objects;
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

// Memory goes back as soon as it is freed, so none is only reserved.
cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute, void* value) {
  return api([&] {
    require_device(device);
    if (attribute != cudaGraphMemAttrUsedMemCurrent && attribute != cudaGraphMemAttrReservedMemCurrent)
      not_covered("the most memory that graphs have held");
    std::uint64_t& bytes = out(static_cast<std::uint64_t*>(value)) = 0;
    for (const std::uint64_t address : gpu().held_by_graphs) {
      if (const auto* const allocation = gpu().memory.holding(address); allocation->device == device)
        bytes += allocation->bytes;
    }
  });
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
  return api([&] { require_device(device); });
}
