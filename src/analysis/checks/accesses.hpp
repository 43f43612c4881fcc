#pragma once

#include <bitset>
#include <optional>

#include "exec/memory.hpp"

namespace warpfit::exec {
struct Access;
}

// The bytes that a command touched.
namespace warpfit::checks {

class ShadowMemory;

inline constexpr std::uint32_t page_bytes = 4096;

// A set of the bytes of one page. One run of them, which is the usual case, takes no bitmap.
class PageBytes {
 public:
  using Bits = std::bitset<page_bytes>;

  PageBytes() = default;
  PageBytes(std::uint32_t first, std::uint32_t end) : first_(first), end_(end) {}
  explicit PageBytes(const Bits& bits);

  bool is_empty() const { return first_ == end_; }
  // The lowest byte. It must not be empty.
  std::uint32_t first() const { return first_; }
  // The lowest byte of both.
  std::optional<std::uint32_t> first_shared_with(const PageBytes& other) const;
  void add(const PageBytes& other);
  void remove(const PageBytes& other);

 private:
  Bits bits() const;

  std::uint32_t first_ = 0;
  std::uint32_t end_ = 0;
  std::shared_ptr<const Bits> bits_;
};

// Atomic here takes in volatile.
enum class Touch : std::uint8_t { read, write, atomic_read, atomic_write };

constexpr bool is_write(Touch touch) { return touch == Touch::write || touch == Touch::atomic_write; }
constexpr bool is_atomic_touch(Touch touch) { return touch >= Touch::atomic_read; }
Touch touch_by(const exec::Access& access);

struct PageAccess {
  exec::Allocation* allocation;
  std::uint64_t page;  // its address, over page_bytes
  Touch touch;
  PageBytes bytes;
};

using Accesses = std::vector<PageAccess>;

void add_range(Accesses& accesses, exec::Allocation& allocation, std::uint64_t address, std::uint64_t bytes,
               Touch touch);

// Of global memory, by a launch that has ended. It uses the shadow memory up. With no strong access among
// the kernel's, that is quicker.
Accesses accesses_in(ShadowMemory& shadow, bool has_strong_access);

}  // namespace warpfit::checks
