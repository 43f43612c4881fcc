#include "vgpu/allocation.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>

#include "support/arithmetic.hpp"
#include "vgpu/gpu.hpp"

namespace warpfit::vgpu {

namespace {

// The system would promise more than it has, and end the program once that is used. A sample uses little.
bool has_room_for(std::size_t bytes) {
  return gpu().request.cpu.sample != 0 ||
         bytes <= total_memory() - std::min(total_memory(), gpu().memory.device_bytes());
}

[[noreturn]] void refuse_free(const std::string& problem) {
  gpu().log.add_problem(problem);
  throw reported(Status::invalid_value);
}

}  // namespace

void with_room_for(exec::Placement placement, std::size_t bytes, const std::function<void()>& take) {
  try {
    if (placement == exec::Placement::device && !has_room_for(bytes)) throw std::bad_alloc();
    take();
  } catch (const std::bad_alloc&) {
    gpu().log.add_problem(fmt::format(
        "an allocation of {} bytes failed, as the device has only this machine's {} MiB; use a smaller size",
        bytes, total_memory() >> 20));
    throw reported(Status::out_of_memory);
  }
}

std::uint64_t allocate(exec::Placement placement, std::size_t bytes) {
  if (bytes == 0) return 0;
  exec::Allocation* allocation = nullptr;
  with_room_for(placement, bytes, [&] { allocation = &gpu().memory.allocate(placement, bytes); });
  allocation->device = current_device;
  if (!gpu().request.checks) return allocation->address;
  // When Python frees is up to its collector.
  if (!gpu().request.is_python) gpu().leaks.note_allocation(*allocation, call_site());
  if (placement == exec::Placement::managed) {
    allocation->written = exec::WrittenBytes(bytes);
    gpu().fresh[allocation] = 0;
  }
  return allocation->address;
}

void deallocate(exec::Allocation& allocation) {
  VirtualGpu& state = gpu();
  state.pooled.erase(allocation.address);
  state.held_by_graphs.erase(allocation.address);
  state.lent.erase(allocation.address);
  state.borrowed.forget(allocation);
  state.fresh.erase(&allocation);
  state.nans.erase(allocation.serial);
  state.log.forget(allocation);
  state.guard.forget(allocation);
  state.races.forget(allocation);
  state.leaks.note_free(allocation);
  state.memory.release(allocation);
}

exec::Allocation& allocation_to_free(std::uint64_t address, exec::Placement one, exec::Placement other) {
  exec::Allocation* const allocation = gpu().memory.near(address);
  if (allocation != nullptr && allocation->is_freed)
    throw Failure{Status::invalid_value, "the buffer was freed before", "free it only once"};
  if (allocation == nullptr || !allocation->holds(address, 1) || allocation->is_reserved ||
      (allocation->placement != one && allocation->placement != other))
    throw Failure{Status::invalid_value,
                  "the pointer is not to memory that this call frees, or that was freed before",
                  "free each buffer once, with the call that matches its allocation"};
  if (allocation->address != address)
    throw Failure{Status::invalid_value,
                  fmt::format("the pointer is {} bytes into its buffer", address - allocation->address),
                  "pass the pointer that the allocation gave"};
  return *allocation;
}

void free_on_host(exec::Allocation& allocation) {
  if (gpu().pooled.contains(allocation.address)) {
    gpu().races.check_free({checks::Actor::Kind::free, {.known = gpu().races.settled()}, call_site()},
                           allocation);
  } else {
    for (const Context& context : gpu().contexts) wait_on_host(context.all_work);
    if (gpu().request.counts_repeated_calls) gpu().repeated_calls.note_free(call_site(), allocation.bytes);
  }
  deallocate(allocation);
}

void follow_host_writes() {
  // A buffer with a part that nothing ever touches must not cost every launch a system call.
  constexpr int most_launches = 64;
  std::erase_if(gpu().fresh, [](auto& entry) {
    exec::Allocation& allocation = *entry.first;
    std::vector<unsigned char> pages(divide_up(allocation.bytes, checks::page_bytes), 1);
    if (++gpu().fresh[&allocation] < most_launches) mincore(allocation.data, allocation.bytes, pages.data());
    if (std::ranges::count(pages, 0) == 0) allocation.written.mark(0, allocation.bytes);
    for (std::uint64_t page = 0, offset = 0; page < pages.size(); ++page, offset += checks::page_bytes) {
      if (pages[page] != 0)
        allocation.written.mark(offset,
                                std::min<std::uint64_t>(checks::page_bytes, allocation.bytes - offset));
    }
    return allocation.written.is_whole();
  });
}

Allocate reserve_for_graph(std::size_t bytes) {
  const std::uint64_t address = allocate(exec::Placement::device, bytes);
  if (address != 0) gpu().memory.near(address)->is_renewable = true;
  gpu().pooled.insert(address);
  return {address};
}

void validate(const Free& free) {
  const exec::Allocation* const allocation = gpu().memory.near(free.address);
  if (free.address != 0 &&
      (allocation == nullptr || allocation->address != free.address || !allocation->is_renewable))
    refuse_free("a graph is told to free memory that no graph allocates, which fails; free that outside it");
}

void run(const Allocate& allocate, const Task& task) {
  if (allocate.address == 0) return;
  exec::Allocation& allocation = *gpu().memory.near(allocate.address);
  if (allocation.is_renewable) {
    if (!allocation.is_freed) deallocate(allocation);
    with_room_for(allocation.placement, allocation.bytes, [&] { gpu().memory.renew(allocation); });
    gpu().pooled.insert(allocation.address);
    gpu().held_by_graphs.insert(allocation.address);
  }
  if (gpu().request.checks)
    gpu().races.add_allocation({checks::Actor::Kind::allocation, task.step, task.command.site}, allocation);
}

void run(const Free& free, const Task& task) {
  if (free.address == 0) return;
  exec::Allocation* const allocation = gpu().memory.holding(free.address);
  if (allocation == nullptr)
    refuse_free("a graph or a stream frees memory that is already free; allocate that again first");
  gpu().races.check_free({checks::Actor::Kind::free, task.step, task.command.site}, *allocation);
  deallocate(*allocation);
}

}  // namespace warpfit::vgpu
