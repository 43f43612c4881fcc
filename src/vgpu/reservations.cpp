#include "vgpu/reservations.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include "vgpu/allocation.hpp"
#include "vgpu/gpu.hpp"

namespace warpfit::vgpu {
namespace {

void require_granular(std::uint64_t bytes) {
  if (bytes == 0 || bytes % mapping_granularity != 0)
    throw Failure{Status::invalid_value,
                  fmt::format("{} bytes are no multiple of the granularity, {}", bytes, mapping_granularity),
                  "round the size up to what cuMemGetAllocationGranularity gives"};
}

exec::Allocation& reservation_of(std::uint64_t address, std::uint64_t bytes) {
  exec::Allocation* const allocation = gpu().memory.holding(address);
  if (allocation == nullptr || !allocation->is_reserved || !allocation->holds(address, bytes))
    throw Failure{Status::invalid_value, "the range does not lie within one that is reserved",
                  "reserve all of it with cuMemAddressReserve"};
  return *allocation;
}

}  // namespace

std::shared_ptr<PhysicalMemory> create_physical(std::uint64_t bytes, int device) {
  require_granular(bytes);
  std::shared_ptr<PhysicalMemory> memory;
  with_room_for(exec::Placement::device, bytes, [&] {
    memory = {new PhysicalMemory{bytes, device}, [](const PhysicalMemory* gone) {
                gpu().memory.count_physical(-static_cast<std::int64_t>(gone->bytes));
                delete gone;
              }};
  });
  gpu().memory.count_physical(static_cast<std::int64_t>(bytes));
  return memory;
}

std::uint64_t Reservations::reserve(std::uint64_t bytes) {
  require_granular(bytes);
  try {
    exec::Allocation& allocation = gpu().memory.reserve(bytes);
    allocation.device = current_device;
    return allocation.address;
  } catch (const std::bad_alloc&) {
    gpu().log.add_problem(
        fmt::format("a reservation of {} bytes is too large for this machine; use a smaller size", bytes));
    throw reported(Status::out_of_memory);
  }
}

void Reservations::free(std::uint64_t address, std::uint64_t bytes) {
  exec::Allocation& allocation = reservation_of(address, bytes);
  if (allocation.bytes != bytes)
    throw Failure{Status::invalid_value, "the range is only a part of what was reserved",
                  "pass the address and the size of cuMemAddressReserve"};
  if (overlaps_mapping(address, bytes))
    throw Failure{Status::invalid_value, "memory is still mapped into the range", "call cuMemUnmap first"};
  deallocate(allocation);
}

Reservations::Mapping* Reservations::mapping_at(std::uint64_t address) {
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return nullptr;
  auto& [start, mapping] = *std::prev(after);
  return address - start < mapping.memory->bytes ? &mapping : nullptr;
}

bool Reservations::overlaps_mapping(std::uint64_t address, std::uint64_t bytes) {
  return mapping_at(address) != nullptr ||
         mappings_.lower_bound(address) != mappings_.lower_bound(address + bytes);
}

std::ranges::subrange<Reservations::Mappings::iterator> Reservations::whole_mappings(std::uint64_t address,
                                                                                     std::uint64_t bytes) {
  const std::ranges::subrange found(mappings_.lower_bound(address), mappings_.lower_bound(address + bytes));
  const auto cuts = [&](std::uint64_t edge) {
    return mapping_at(edge) != nullptr && !mappings_.contains(edge);
  };
  if (bytes == 0 || cuts(address) || cuts(address + bytes))
    throw Failure{Status::invalid_value, "the range holds only a part of a mapping",
                  "pass the address and the size of one cuMemMap, or of several neighbouring ones"};
  return found;
}

void Reservations::map(std::uint64_t address, std::uint64_t bytes, std::shared_ptr<PhysicalMemory> memory) {
  require_granular(bytes);
  require(address % mapping_granularity == 0);
  require(bytes == memory->bytes, Status::not_supported);
  exec::Allocation& allocation = reservation_of(address, bytes);
  if (overlaps_mapping(address, bytes))
    throw Failure{Status::invalid_value, "memory is already mapped into the range", "call cuMemUnmap first"};
  // The checks tell accesses apart by their addresses.
  if (memory->is_mapped) not_covered("memory that is mapped at two addresses");
  memory->is_mapped = true;
  // Marking a part of a whole buffer as unwritten would fill a bitmap of all the range.
  if (allocation.written.is_whole()) {
    allocation.written = exec::WrittenBytes(allocation.bytes);
    for (const auto& [start, mapping] : mappings_) {
      if (allocation.holds(start, 1))
        allocation.written.mark(start - allocation.address, mapping.memory->bytes);
    }
  }
  const std::uint64_t offset = address - allocation.address;
  std::ranges::copy(std::exchange(memory->contents, {}), allocation.data + offset);
  allocation.written.copy(offset, memory->written, 0, bytes);
  mappings_[address] = {std::move(memory)};
}

void Reservations::unmap(std::uint64_t address, std::uint64_t bytes) {
  // Unlike cudaFree, this does not wait on a GPU. Commands need only have run, so that their accesses are
  // known.
  for (const Context& context : gpu().contexts) gpu().queue.wait_for(checks::VectorClock(context.all_work));
  const exec::Allocation& allocation = reservation_of(address, bytes);
  const auto gone = whole_mappings(address, bytes);
  gpu().races.check_unmap({checks::Actor::Kind::unmap, {.known = gpu().races.settled()}, call_site()},
                          allocation, address, bytes);
  for (const auto& [start, mapping] : gone) {
    PhysicalMemory& memory = *mapping.memory;
    const std::uint64_t offset = start - allocation.address;
    memory.is_mapped = false;
    if (mapping.memory.use_count() == 1) continue;
    memory.contents.assign(allocation.data + offset, allocation.data + offset + memory.bytes);
    memory.written.copy(0, allocation.written, offset, memory.bytes);
  }
  madvise(allocation.data + (address - allocation.address), bytes, MADV_DONTNEED);
  mappings_.erase(gone.begin(), gone.end());
}

void Reservations::protect(std::uint64_t address, std::uint64_t bytes, int device, Protection protection) {
  const auto mappings = whole_mappings(address, bytes);
  std::uint64_t mapped = 0;
  for (const auto& [start, mapping] : mappings) mapped += mapping.memory->bytes;
  if (mapped != bytes)
    throw Failure{Status::invalid_value, "no memory is mapped into a part of the range",
                  "call cuMemMap for all of it first"};
  for (auto& [start, mapping] : mappings) mapping.protections[device] = protection;
}

Protection Reservations::protection_at(std::uint64_t address, int device) {
  Mapping* const mapping = mapping_at(address);
  require(mapping != nullptr);
  return mapping->protections[device];
}

bool Reservations::is_accessible(std::uint64_t address, std::uint64_t bytes) {
  for (std::uint64_t place = address - address % mapping_granularity; place < address + bytes;
       place += mapping_granularity) {
    const Mapping* const mapping = mapping_at(place);
    if (mapping == nullptr || std::ranges::all_of(mapping->protections, [](const auto& entry) {
          return entry.second == Protection::none;
        }))
      return false;
  }
  return true;
}

void Reservations::check(const checks::Actor& actor, const checks::Accesses& accesses, int device) {
  using Kind = checks::Actor::Kind;
  for (const checks::PageAccess& access : accesses) {
    if (!access.allocation->is_reserved) continue;
    const std::uint64_t address = access.page * checks::page_bytes;
    Mapping* const mapping = mapping_at(address);
    const Protection needed = is_write(access.touch) ? Protection::read_and_write : Protection::read;
    if (mapping != nullptr) {
      // A copy or a fill may also go through the device that holds the memory.
      const bool runs_here = actor.kind == Kind::kernel || actor.kind == Kind::library;
      if (mapping->protections[device] >= needed ||
          (!runs_here && mapping->protections[mapping->memory->device] >= needed))
        continue;
    }
    const std::string why = mapping == nullptr ? "where no memory is mapped"
                                               : fmt::format("which device {} may not {}", device,
                                                             is_write(access.touch) ? "write" : "read");
    gpu().log.add(Finding{FindingId::out_of_bounds, Severity::error,
                          fmt::format("{} {} byte {} of a reserved range, {}", checks::title_of(actor),
                                      is_write(access.touch) ? "writes" : "reads",
                                      address - access.allocation->address + access.bytes.first(), why),
                          mapping == nullptr ? "check the index, or map memory there with cuMemMap"
                                             : "allow it with cuMemSetAccess, after cuMemMap",
                          actor.site});
    return;
  }
}

}  // namespace warpfit::vgpu
