#pragma once

#include "shims/cudart/handles.hpp"

// What the calls on graphs have in common.
namespace warpfit::cudart {

// Also for the graph of a capture that has not ended.
std::shared_ptr<Graph> shared_graph_at(cudaGraph_t handle);
inline Graph& graph_at(cudaGraph_t handle) { return *shared_graph_at(handle); }

inline Node& node_at(cudaGraphNode_t handle) { return out(reinterpret_cast<Node*>(handle)); }
Node& node_in(Graph& graph, cudaGraphNode_t handle);
cudaGraphNodeType type_of(const Node& node);

// For a node, with the line of the call in hand.
Command validated(Operation operation);
Operation launch_of(const cudaKernelNodeParams* launch);

// Others order less, so that taking them for plain ones would hide races.
void require_plain_edges(const cudaGraphEdgeData* edges, std::size_t count);

}  // namespace warpfit::cudart
