// The calls that build graphs.
#include <algorithm>
#include <span>

#include "shims/cudart/commands.hpp"
#include "shims/cudart/graphs.hpp"
#include "vgpu/allocation.hpp"
#include "vgpu/conditions.hpp"

using namespace warpfit::cudart;

namespace {

// The references that the program holds. The destructor runs when the last of these and of the graphs' is
// gone.
struct UserObject {
  std::vector<std::shared_ptr<void>> references;
};

void add_once(std::vector<std::size_t>& dependencies, const Node& before) {
  require(std::ranges::count(dependencies, before.index) == 0);
  dependencies.push_back(before.index);
}

bool manages_memory(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return type_of(node) == cudaGraphNodeTypeMemAlloc || type_of(node) == cudaGraphNodeTypeMemFree;
  });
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

Conditional conditional_of(cudaConditionalNodeParams& given) {
  // The program keeps the address of each node's list.
  static auto* const lists = new std::deque<std::vector<cudaGraph_t>>;
  const unsigned most = given.type == cudaGraphCondTypeIf      ? 2
                        : given.type == cudaGraphCondTypeWhile ? 1
                                                               : ~0U;
  require(given.type <= cudaGraphCondTypeSwitch && given.size != 0 && given.size <= most &&
          gpu().memory.holding(given.handle) != nullptr);
  Conditional node{static_cast<Conditional::Kind>(given.type), given.handle, {}};
  std::vector<cudaGraph_t>& list = lists->emplace_back();
  while (list.size() < given.size) {
    Handles<Graph>::share(node.bodies.emplace_back(std::make_shared<Graph>()));
    list.push_back(reinterpret_cast<cudaGraph_t>(node.bodies.back().get()));
  }
  given.phGraph_out = list.data();
  return node;
}

}  // namespace

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  return api([&] { Handles<Graph>::create(graph, {}); });
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return api([&] {
    require(!manages_memory(graph_at(graph)) && graph_at(graph).bodies().empty(), cudaErrorNotSupported);
    Handles<Graph>::create(clone, graph_at(graph));
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return api([&] {
    for (const Graph* const body : Handles<Graph>::at(graph).bodies()) Handles<Graph>::all().erase(body);
    Handles<Graph>::destroy(graph);
  });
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
    auto& held = graph_at(graph).user_objects;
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
  return add_node(node, graph, {after, count}, [&] {
    require(graph_at(child).bodies().empty(), cudaErrorNotSupported);
    return GraphLaunch{std::make_shared<Graph>(graph_at(child))};
  });
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                             unsigned initial, unsigned flags) {
  return api([&] {
    require(handle != nullptr && flags <= cudaGraphCondAssignDefault);
    *handle = add_condition(graph_at(graph), flags != 0 ? std::optional(initial) : std::nullopt);
  });
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                             const cudaGraphEdgeData* edges, size_t count, cudaGraphNodeParams* given) {
  if (const cudaError_t error = api([&] {
        require(given != nullptr);
        require_plain_edges(edges, count);
      });
      error != cudaSuccess)
    return error;
  // Each newer struct of parameters starts as the older one does.
  switch (given->type) {
    case cudaGraphNodeTypeKernel:
      return cudaGraphAddKernelNode(node, graph, after, count,
                                    reinterpret_cast<cudaKernelNodeParams*>(&given->kernel));
    case cudaGraphNodeTypeMemcpy:
      return cudaGraphAddMemcpyNode(node, graph, after, count, &given->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
      return cudaGraphAddMemsetNode(node, graph, after, count,
                                    reinterpret_cast<cudaMemsetParams*>(&given->memset));
    case cudaGraphNodeTypeHost:
      return cudaGraphAddHostNode(node, graph, after, count,
                                  reinterpret_cast<cudaHostNodeParams*>(&given->host));
    case cudaGraphNodeTypeMemAlloc:
      return cudaGraphAddMemAllocNode(node, graph, after, count,
                                      reinterpret_cast<cudaMemAllocNodeParams*>(&given->alloc));
    case cudaGraphNodeTypeMemFree:
      return cudaGraphAddMemFreeNode(node, graph, after, count, given->free.dptr);
    case cudaGraphNodeTypeGraph:
      return cudaGraphAddChildGraphNode(node, graph, after, count, given->graph.graph);
    case cudaGraphNodeTypeEmpty: return cudaGraphAddEmptyNode(node, graph, after, count);
    case cudaGraphNodeTypeWaitEvent:
      return cudaGraphAddEventWaitNode(node, graph, after, count, given->eventWait.event);
    case cudaGraphNodeTypeEventRecord:
      return cudaGraphAddEventRecordNode(node, graph, after, count, given->eventRecord.event);
    case cudaGraphNodeTypeConditional:
      return add_node(node, graph, {after, count}, [&] { return conditional_of(given->conditional); });
    default: return api([] { not_covered("a node for an external semaphore"); });
  }
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData* edges,
                                     size_t count) {
  return api([&] {
    require_plain_edges(edges, count);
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
