#pragma once

#include "vgpu/graph.hpp"

// The values that decide a graph's conditional nodes. Each is a word of the device's memory, which kernels
// store to, so that the checks see a missing edge.
namespace warpfit::vgpu {

// Gives its address, which is the program's handle.
std::uint64_t add_condition(Graph& graph, std::optional<unsigned> initial);

// What a launch of the graph begins with.
LibraryCall reset_conditions(std::vector<Condition> conditions);

// The value stays empty after a kernel has failed.
LibraryCall read_condition(std::uint64_t address, const SourceLine& site, std::optional<unsigned>& value);

}  // namespace warpfit::vgpu
