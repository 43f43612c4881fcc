#pragma once

#include <map>
#include <optional>

#include "analysis/checks/stream_races.hpp"

namespace warpfit::vgpu {

inline constexpr std::uint64_t mapping_granularity = 2 << 20;

// What cuMemCreate gives. Its bytes lie in the reservation while it is mapped, and here while it is not.
struct PhysicalMemory {
  std::uint64_t bytes;
  int device;
  bool is_mapped = false;
  std::vector<std::byte> contents{};
  exec::WrittenBytes written{bytes};
};

// Throws Failure, and reports it, where the machine lacks the memory.
std::shared_ptr<PhysicalMemory> create_physical(std::uint64_t bytes, int device);

enum class Protection : std::uint8_t { none = 0, read = 1, read_and_write = 3 };

// Virtual memory. A reserved range is one buffer, and each command's accesses are held against its mappings.
// These throw Failure where a GPU would refuse.
class Reservations {
 public:
  std::uint64_t reserve(std::uint64_t bytes);
  void free(std::uint64_t address, std::uint64_t bytes);
  void map(std::uint64_t address, std::uint64_t bytes, std::shared_ptr<PhysicalMemory> memory);
  void unmap(std::uint64_t address, std::uint64_t bytes);
  void protect(std::uint64_t address, std::uint64_t bytes, int device, Protection protection);
  Protection protection_at(std::uint64_t address, int device);
  // Whether all of it is mapped, and open to some device.
  bool is_accessible(std::uint64_t address, std::uint64_t bytes);

  void check(const checks::Actor& actor, const checks::Accesses& accesses, int device);

 private:
  struct Mapping {
    std::shared_ptr<PhysicalMemory> memory;
    std::map<int, Protection> protections{};  // by device
  };
  using Mappings = std::map<std::uint64_t, Mapping>;

  Mapping* mapping_at(std::uint64_t address);
  bool overlaps_mapping(std::uint64_t address, std::uint64_t bytes);
  std::ranges::subrange<Mappings::iterator> whole_mappings(std::uint64_t address, std::uint64_t bytes);

  Mappings mappings_;
};

}  // namespace warpfit::vgpu
