#include "model/speeds.hpp"

#include <algorithm>

#include "model/device.hpp"

namespace warpfit {
namespace {

double double_rate(int capability) {
  switch (capability) {
    case 20: return 0.5;
    case 60:
    case 70:
    case 80: return 1;
    case 35:
    case 37:
    case 90:
    case 100: return 2;
    default: return capability < 75 ? 1.0 / 8 : 1.0 / 16;
  }
}

// From the datasheets' dense f16. Only Hopper needs wgmma for its peak, and gives mma.sync two thirds of it.
double tensor_rate(int capability) {
  return capability == 90 || capability == 100 || capability == 103 ? 1 : capability == 80 ? 0.75 : 0.375;
}

// What `warpfit calibrate` gave on one.
Speeds h200_speeds() {
  return {.clock_ghz = 1.978,
          .dram_gb_per_second = 4287,
          .l2_gb_per_second = 9641,
          .l2_bytes = 60 << 20,
          .dram_latency_ns = 369.7,
          .l2_latency_ns = 167.2,
          .scattered_read_ns = 0.02763,
          .written_line_ns = 0.01303,
          .contended_atomic_ns = 1.755,
          .block_start_ns = 0.6007,
          .block_turnover_ns = 150.6,
          .warp_turnover_ns = 10.29,
          .launch_microseconds = 2.624,
          .drift = 0.07162};
}

Speeds built_in_speeds(const Device& device) {
  const Card& h100 = *std::ranges::find(cards(), "h100", &Card::key);
  const Card& card = nearest_card(device);
  Speeds speeds;
  if (&card == &h100) return speeds;
  if (card.key == "h200") return h200_speeds();

  const int capability = device.architecture.capability;
  const double clock = 1.0 * card.megahertz / h100.megahertz;
  const double memory = 1.0 * card.gb_per_second / h100.gb_per_second;
  const double chip = clock * card.sms / h100.sms;
  speeds.basis = "datasheet";
  speeds.clock_ghz *= clock;
  speeds.warps_issued_per_sm_cycle = capability < 30 ? 1 : capability == 60 ? 2 : 4;
  speeds.double_warps_per_sm_cycle = double_rate(capability);
  speeds.dram_gb_per_second *= memory;
  speeds.scattered_read_ns /= memory;
  speeds.l2_gb_per_second = std::max(speeds.l2_gb_per_second * chip, 1.5 * speeds.dram_gb_per_second);
  speeds.written_line_ns /= std::max(chip, memory);
  speeds.l2_bytes = card.l2_kib * 1024.0;
  for (double* on_chip : {&speeds.l2_latency_ns, &speeds.contended_atomic_ns, &speeds.block_start_ns,
                          &speeds.block_turnover_ns, &speeds.warp_turnover_ns})
    *on_chip /= clock;
  speeds.dram_latency_ns += speeds.l2_latency_ns - Speeds{}.l2_latency_ns;
  return speeds;
}

}  // namespace

Speeds speeds_of(const Device& device) {
  Speeds speeds = device.calibration ? *device.calibration : built_in_speeds(device);
  speeds.tensor_rate = tensor_rate(device.architecture.capability);
  return speeds;
}

}  // namespace warpfit
