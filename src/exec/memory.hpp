#pragma once

#include <deque>
#include <map>

#include "exec/written_bytes.hpp"
#include "ptx/addresses.hpp"
#include "ptx/module.hpp"

namespace warpfit::exec {

// The host reaches the last three by the same address as a kernel.
enum class Placement : std::uint8_t { device, variable, heap, managed, pinned, registered };

struct Allocation {
  Allocation(Placement placement, std::uint64_t bytes) : placement(placement), bytes(bytes), written(bytes) {}

  bool is_on_host() const { return placement >= Placement::managed; }
  bool holds(std::uint64_t first, std::uint64_t count) const {
    return !is_freed && first - address <= bytes && count <= bytes - (first - address);
  }

  Placement placement;
  std::uint64_t bytes;
  std::uint64_t address = 0;
  std::uint64_t serial = 0;  // unlike an address, never used twice
  std::byte* data = nullptr;
  int device = 0;
  bool is_freed = false;
  bool is_unknown = false;    // a command that was skipped may have written it
  bool is_renewable = false;  // so its address is never given to another
  bool is_reserved = false;   // a range of addresses, which takes no room itself
  ptx::SourceName source;     // of a variable
  WrittenBytes written;
  std::shared_ptr<void> storage;
  Zeroed<std::uint32_t> saved_in{nullptr, std::free};  // the journal that last saved each page
};

// All memory that kernels can reach, but for shared and local memory. It starts as zeros.
class Memory {
 public:
  // Throws std::bad_alloc.
  Allocation& allocate(Placement placement, std::uint64_t bytes);
  Allocation& reserve(std::uint64_t bytes);
  // Of memory that is mapped into reserved ranges, or may be.
  void count_physical(std::int64_t bytes) { device_bytes_ += bytes; }
  // Device memory whose bytes the caller holds until it is released.
  Allocation& borrow(std::byte* data, std::uint64_t bytes);
  // Makes memory of the caller's reachable, by this address.
  Allocation& adopt(std::uint64_t address, std::byte* data, std::uint64_t bytes);
  void release(Allocation& allocation);
  // Gives a freed, renewable allocation fresh memory at its old address. Throws std::bad_alloc.
  void renew(Allocation& allocation);

  // The allocation that the address was derived from, even if it lies outside or the allocation was freed.
  Allocation* near(std::uint64_t address) const {
    const std::uint64_t slot = ptx::slot_of(address) - ptx::first_device_slot;
    return slot < slots_.size() ? slots_[slot].get() : on_host_.empty() ? nullptr : near_on_host(address);
  }
  Allocation* holding(std::uint64_t address) const {
    Allocation* const allocation = near(address);
    return allocation != nullptr && allocation->holds(address, 1) ? allocation : nullptr;
  }

  std::uint64_t device_bytes() const { return device_bytes_; }
  std::uint64_t releases() const { return releases_; }
  std::vector<Allocation*> live_allocations() const;

 private:
  Allocation* near_on_host(std::uint64_t address) const;
  Allocation& enter(std::unique_ptr<Allocation> allocation);

  std::vector<std::unique_ptr<Allocation>> slots_;
  std::deque<std::uint64_t> freed_slots_;
  std::map<std::uint64_t, std::unique_ptr<Allocation>> on_host_;
  std::uint64_t device_bytes_ = 0;
  std::uint64_t serials_ = 0;
  std::uint64_t releases_ = 0;
};

}  // namespace warpfit::exec
