#include "intake/stand_in/allocation.hpp"

#include <fmt/format.h>

namespace warpfit::stand_in {
namespace {

// The system would promise more than it has, and end the program once that is used. A sample uses little.
bool has_room_for(std::size_t bytes) {
  return runtime().request.sample != 0 ||
         bytes <= total_memory() - std::min(total_memory(), runtime().memory.device_bytes());
}

}  // namespace

void* allocate(cpu::Placement placement, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  try {
    if (placement == cpu::Placement::device && !has_room_for(bytes)) throw std::bad_alloc();
    return reinterpret_cast<void*>(runtime().memory.allocate(placement, bytes).address);
  } catch (const std::bad_alloc&) {
    runtime().ledger.add_problem(
        fmt::format("an allocation of {} bytes failed, as the device has only this machine's {} MiB; use a "
                    "smaller size",
                    bytes, total_memory() >> 20));
    throw Failure{cudaErrorMemoryAllocation};
  }
}

void* allocate_pooled(std::size_t bytes) {
  void* const pointer = allocate(cpu::Placement::device, bytes);
  runtime().pooled.insert(reinterpret_cast<std::uint64_t>(pointer));
  return pointer;
}

Work prepare_allocation(std::uint64_t address) {
  return [address] {
    cpu::Allocation* const allocation = runtime().memory.near(address);
    if (allocation == nullptr) return;
    if (allocation->is_freed) not_covered("a graph again after freeing its memory outside it");
    allocation->written = cpu::WrittenBytes(allocation->bytes);
    runtime().held_by_graphs.insert(address);
  };
}

Work prepare_free(std::uint64_t address) {
  require(address == 0 || runtime().pooled.contains(address));
  return [address] { runtime().held_by_graphs.erase(address); };
}

}  // namespace warpfit::stand_in
