#include "exec/memory.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace warpfit::exec {
namespace {

// What is left empty on both sides of memory that the host can reach, so that an overrun finds no neighbour.
constexpr std::uint64_t host_margin = 256 << 20;
constexpr std::uint64_t largest_allocation = std::uint64_t{1} << (ptx::slot_bits - 2);
// A freed slot rests for this many frees, so that a stale pointer is known as such.
constexpr std::size_t resting_slots = 1 << 16;

void map_pages(Allocation& allocation, std::uint64_t margin) {
  const std::uint64_t length = allocation.bytes + 2 * margin;
  void* const start = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  allocation.storage = {start, [length](void* pages) { munmap(pages, length); }};
  allocation.data = static_cast<std::byte*>(start) + margin;
  // Which pages were touched tells what the host may have written.
  if (allocation.placement == Placement::managed) madvise(start, length, MADV_NOHUGEPAGE);
  if (allocation.placement == Placement::device) madvise(start, length, MADV_HUGEPAGE);
  if (mprotect(allocation.data, allocation.bytes, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
}

void give_storage(Allocation& allocation) {
  constexpr std::uint64_t worth_own_pages = 1 << 20;
  if (allocation.is_on_host() || allocation.bytes >= worth_own_pages) {
    map_pages(allocation, allocation.is_on_host() ? host_margin : 0);
  } else {
    allocation.storage = {zeroed<std::byte>(allocation.bytes).release(), std::free};
    allocation.data = static_cast<std::byte*>(allocation.storage.get());
  }
}

}  // namespace

Allocation& Memory::allocate(Placement placement, std::uint64_t bytes) {
  if (bytes > largest_allocation) throw std::bad_alloc();
  auto allocation = std::make_unique<Allocation>(placement, bytes);
  give_storage(*allocation);
  if (allocation->is_on_host()) allocation->address = reinterpret_cast<std::uint64_t>(allocation->data);
  return enter(std::move(allocation));
}

Allocation& Memory::reserve(std::uint64_t bytes) {
  Allocation& allocation = allocate(Placement::device, bytes);
  allocation.is_reserved = true;
  device_bytes_ -= bytes;
  return allocation;
}

Allocation& Memory::borrow(std::byte* data, std::uint64_t bytes) {
  if (bytes > largest_allocation) throw std::bad_alloc();
  auto allocation = std::make_unique<Allocation>(Placement::device, bytes);
  allocation->data = data;
  return enter(std::move(allocation));
}

Allocation& Memory::adopt(std::uint64_t address, std::byte* data, std::uint64_t bytes) {
  auto allocation = std::make_unique<Allocation>(Placement::registered, bytes);
  allocation->address = address;
  allocation->data = data;
  if (ptx::slot_of(address) < ptx::first_device_slot) return enter(std::move(allocation));
  // It was captured on the CPU, and takes its slot again.
  const std::uint64_t slot = ptx::slot_of(address) - ptx::first_device_slot;
  if (slot >= ptx::first_local_slot) throw std::bad_alloc();
  allocation->placement = Placement::device;
  allocation->serial = ++serials_;
  allocation->written.mark(0, bytes);
  slots_.resize(std::max(slots_.size(), slot + 1));
  return *(slots_[slot] = std::move(allocation));
}

Allocation& Memory::enter(std::unique_ptr<Allocation> allocation) {
  allocation->serial = ++serials_;
  if (allocation->is_on_host()) {
    // The host's own writes cannot be seen.
    allocation->written.mark(0, allocation->bytes);
    return *(on_host_[allocation->address] = std::move(allocation));
  }
  std::uint64_t slot = slots_.size();
  if (freed_slots_.size() > resting_slots) {
    slot = freed_slots_.front();
    freed_slots_.pop_front();
  } else {
    if (slot + ptx::first_device_slot == ptx::first_local_slot) throw std::bad_alloc();
    slots_.emplace_back();
  }
  allocation->address = ptx::slot_start(ptx::first_device_slot + slot);
  device_bytes_ += allocation->bytes;
  return *(slots_[slot] = std::move(allocation));
}

void Memory::release(Allocation& allocation) {
  ++releases_;
  if (allocation.is_on_host()) {
    on_host_.erase(allocation.address);
    return;
  }
  if (!allocation.is_reserved) device_bytes_ -= allocation.bytes;
  if (!allocation.is_renewable)
    freed_slots_.push_back(ptx::slot_of(allocation.address) - ptx::first_device_slot);
  allocation.is_freed = true;
  allocation.data = nullptr;
  allocation.storage.reset();
  allocation.saved_in.reset();
  allocation.written.mark(0, allocation.bytes);
}

void Memory::renew(Allocation& allocation) {
  give_storage(allocation);
  device_bytes_ += allocation.bytes;
  allocation.is_freed = allocation.is_unknown = false;
  allocation.serial = ++serials_;
  allocation.written = WrittenBytes(allocation.bytes);
}

Allocation* Memory::near_on_host(std::uint64_t address) const {
  const auto after = on_host_.upper_bound(address);
  Allocation* const before = after == on_host_.begin() ? nullptr : std::prev(after)->second.get();
  const std::uint64_t past =
      before == nullptr ? ~std::uint64_t{0}
                        : address - before->address - std::min(address - before->address, before->bytes);
  const std::uint64_t short_of = after == on_host_.end() ? ~std::uint64_t{0} : after->first - address;
  if (std::min(past, short_of) >= host_margin) return nullptr;
  return past < short_of ? before : after->second.get();
}

std::vector<Allocation*> Memory::live_allocations() const {
  std::vector<Allocation*> live;
  for (const auto& allocation : slots_) {
    if (allocation && !allocation->is_freed) live.push_back(allocation.get());
  }
  for (const auto& [address, allocation] : on_host_) live.push_back(allocation.get());
  return live;
}

}  // namespace warpfit::exec
