#include "shims/cupti/allocations.hpp"

#include <algorithm>

namespace warpfit::cupti {

void Allocations::add(std::uint64_t address, std::uint64_t bytes, MemoryKind kind, bool joinable) {
  if (bytes == 0) return;
  const std::scoped_lock lock(mutex_);
  // Destroying a context or a pool frees memory without a call for each allocation.
  remove(address, bytes);
  entries_[address] = {bytes, kind, joinable, serials_++};
}

void Allocations::remove(std::uint64_t address, std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  auto first = entries_.upper_bound(address);
  if (holds(address)) --first;
  entries_.erase(first, entries_.lower_bound(address + bytes));
}

bool Allocations::holds(std::uint64_t pointer) const {
  const std::scoped_lock lock(mutex_);
  const auto next = entries_.upper_bound(pointer);
  return next != entries_.begin() && pointer - std::prev(next)->first < std::prev(next)->second.bytes;
}

std::vector<Buffer> Allocations::list() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Buffer> buffers;
  bool last_joinable = false;
  for (const auto& [address, entry] : entries_) {
    if (last_joinable && entry.joinable && buffers.back().address + buffers.back().bytes == address) {
      buffers.back().bytes += entry.bytes;
    } else {
      buffers.push_back({address, entry.bytes, entry.kind});
    }
    last_joinable = entry.joinable;
  }
  return buffers;
}

std::vector<Buffer> Allocations::host_visible() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Buffer> buffers = list();
  std::erase_if(buffers, [](const Buffer& buffer) { return buffer.kind == MemoryKind::device; });
  std::ranges::sort(buffers, {}, [&](const Buffer& buffer) { return entries_.at(buffer.address).serial; });
  return buffers;
}

}  // namespace warpfit::cupti
