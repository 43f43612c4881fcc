#pragma once

#include <cstdint>

// The address space that kernels see. Every array lies far from every other, so that an overrun can never
// land in a neighbour, and an address alone tells which array it was derived from.
namespace warpfit::ptx {

// Above the host's addresses, the upper bits number slots, and what a slot holds starts at its middle.
inline constexpr int slot_bits = 40;
inline constexpr std::uint64_t shared_slot = 0x90;
inline constexpr std::uint64_t parameter_slot = 0x91;
inline constexpr std::uint64_t function_slot = 0x92;
inline constexpr std::uint64_t first_device_slot = 0x100;
inline constexpr std::uint64_t first_local_slot = 1 << 22;

constexpr std::uint64_t slot_of(std::uint64_t address) { return address >> slot_bits; }
constexpr std::uint64_t slot_start(std::uint64_t slot) { return (2 * slot + 1) << (slot_bits - 1); }

// Shared addresses have 32 bits, which are cut up likewise. Array 0 is none, and array 1 the dynamic one.
// After a block's own arrays come those of each block of its cluster.
inline constexpr int shared_array_bits = 23;
inline constexpr std::uint32_t most_shared_arrays = 1 << (32 - shared_array_bits);
inline constexpr std::uint32_t dynamic_shared_array = 1;

constexpr std::uint32_t shared_start(std::uint32_t array) {
  return (2 * array + 1) << (shared_array_bits - 1);
}

// The descriptors of wgmma keep only the low bits of an address, so those too must tell the array. The
// dynamic one starts at the bottom of this window, and static ones that could hold a matrix go down from its
// top.
inline constexpr std::uint32_t shared_window = 1 << 18;

// A local address holds an object's number, where its frame starts, and the offset in the object.
inline constexpr std::uint32_t frame_unit = 128;
inline constexpr std::uint32_t stack_bytes = frame_unit << 12;
inline constexpr std::uint32_t most_local_objects = 1 << 18;
inline constexpr std::uint32_t local_bias = 1U << 31;

constexpr std::uint64_t local_start(std::uint32_t object) {
  return first_local_slot << slot_bits | std::uint64_t{object} << 44 | local_bias;
}
constexpr std::uint64_t frame_bits(std::uint32_t frame_start) {
  return std::uint64_t{frame_start / frame_unit} << 32;
}
constexpr bool is_local(std::uint64_t address) { return address >> 62 == 1; }
constexpr std::uint32_t local_object_of(std::uint64_t address) {
  return (address >> 44) % most_local_objects;
}
constexpr std::uint32_t frame_start_of(std::uint64_t address) { return (address >> 32 & 0xfff) * frame_unit; }

}  // namespace warpfit::ptx
