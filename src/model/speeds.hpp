#pragma once

#include <string>

namespace warpfit {

// In the tensor cores of an H100's SM.
inline constexpr double half_multiply_adds_per_cycle = 2048;

// The constants of the time model. The defaults are what `warpfit calibrate` gave on an H100.
// Rates are for the whole GPU unless they say SM.
struct Speeds {
  std::string basis = "calibrated";  // or "datasheet"
  double clock_ghz = 1.99;
  double warps_issued_per_sm_cycle = 4;
  double double_warps_per_sm_cycle = 2;
  double tensor_rate = 1;  // of an SM and cycle, against an H100's. It is never calibrated
  double dram_gb_per_second = 3052;
  double l2_gb_per_second = 7906;
  double l2_bytes = 50 << 20;
  double dram_latency_ns = 385;
  double l2_latency_ns = 169;
  double scattered_read_ns = 0.0341;  // of one sector from DRAM, far from any other
  double written_line_ns = 0.0152;    // of a store to one cache line, however little of it
  double contended_atomic_ns = 1.76;
  double block_start_ns = 0.602;
  // What a block holds its slot for beyond its own work, and more for each of its warps.
  double block_turnover_ns = 147;
  double warp_turnover_ns = 12;
  double launch_microseconds = 3.1;
  double drift = 0.053;  // the share of bandwidth that is lost once long-lived blocks have drifted apart
};

struct Device;

// Its calibration if it has one. Otherwise those that are built in for the nearest card, or the H100's,
// scaled by that card's datasheet.
Speeds speeds_of(const Device& device);

}  // namespace warpfit
