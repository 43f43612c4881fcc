#pragma once

#include "exec/memory.hpp"
#include "vgpu/execute.hpp"

namespace warpfit::vgpu {

// Runs what takes the memory. Throws Failure, and reports it, where the machine lacks that.
void with_room_for(exec::Placement placement, std::size_t bytes, const std::function<void()>& take);

// Gives its address, or 0 for no bytes. Throws likewise.
std::uint64_t allocate(exec::Placement placement, std::size_t bytes);
void deallocate(exec::Allocation& allocation);

// What starts at this address, in one of two placements. Throws Failure, which says what else it is.
exec::Allocation& allocation_to_free(std::uint64_t address, exec::Placement one, exec::Placement other);
// As cudaFree does, which first waits for the device, unless the memory is stream-ordered.
void free_on_host(exec::Allocation& allocation);

// Reserves the address of a graph's memory.
Allocate reserve_for_graph(std::size_t bytes);

// Before a launch. A page of managed memory that anything has touched counts as written.
void follow_host_writes();

// For a node of a graph.
void validate(const Free& free);
void run(const Allocate& allocate, const Task& task);
void run(const Free& free, const Task& task);

}  // namespace warpfit::vgpu
