#pragma once

#include "intake/stand_in/streams.hpp"

namespace warpfit::stand_in {

// Null for 0 bytes. Throws Failure, and reports it, where the machine lacks the memory.
void* allocate(cpu::Placement placement, std::size_t bytes);
// Device memory that a stream or a graph may free.
void* allocate_pooled(std::size_t bytes);

// The work of a graph's memory nodes. What it allocates keeps its address, and starts each run unwritten.
Work prepare_allocation(std::uint64_t address);
Work prepare_free(std::uint64_t address);

}  // namespace warpfit::stand_in
