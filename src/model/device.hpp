#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/speeds.hpp"

namespace warpfit {

inline constexpr int warp_size = 32;
inline constexpr int max_block_threads = 1024;
inline constexpr std::array<std::uint32_t, 3> max_block_extent{1024, 1024, 64};
// More than this needs cudaFuncAttributeMaxDynamicSharedMemorySize.
inline constexpr int shared_without_opt_in = 48 * 1024;

// What one SM of a compute capability holds.
struct Architecture {
  int capability;  // 86 for 8.6
  std::string_view family;
  int warps_per_sm;
  int blocks_per_sm;
  int registers_per_sm;
  int registers_per_block;
  int registers_per_thread;
  int register_files;  // a warp's registers all lie in one of these
  int shared_per_sm;
  int shared_per_block;  // after opting in
  int barriers_per_sm;   // 0 where barriers never limit residency

  // Registers go to a warp, and shared memory to a block, in these steps.
  constexpr int register_unit() const { return capability < 30 ? 64 : 256; }
  constexpr int shared_unit() const { return capability < 30 || capability >= 80 ? 128 : 256; }
  // What the system takes from every block.
  constexpr int shared_reserved() const { return capability >= 80 ? 1024 : 0; }
  constexpr std::array<std::uint32_t, 3> max_grid() const {
    return {capability < 30 ? 65535U : 2147483647U, 65535, 65535};
  }
};

struct Card {
  std::string_view key;  // for --device
  std::string_view name;
  int capability;
  int sms;
  int gb_per_second;  // the datasheet's memory bandwidth
  int megahertz;
  int l2_kib;
};

struct Device {
  std::string name;
  Architecture architecture{};
  int sms = 0;  // 0, like the bandwidth, where only the compute capability is known
  double gb_per_second = 0;
  std::optional<Speeds> calibration{};
};

std::span<const Architecture> architectures();
std::span<const Card> cards();

const Architecture& find_architecture(int capability);

// "8.6" for 86.
std::string capability_text(int capability);

// Accepts "h100", "RTX 4090", "Tesla M2050", "sm_86" and "8.6".
Device find_device(std::string_view name);

// The card that the driver calls so, or else the bare compute capability.
Device device_like(std::string_view name, int capability);

// The nearest in compute capability, then in SMs, then in bandwidth.
const Card& nearest_card(const Device& device);

// A bare compute capability has no number of SMs, and programs need one.
Device with_some_sms(Device device);

}  // namespace warpfit
