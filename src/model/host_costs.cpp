#include "model/host_costs.hpp"

#include <algorithm>

namespace warpfit {
namespace {

// One way, over the 16 lanes of its generation's PCI Express. An integrated GPU reads and writes one memory.
double link_gb_per_second(const Device& device) {
  const int capability = device.architecture.capability;
  if (std::ranges::count(std::array{32, 53, 62, 72, 87, 101, 110, 121}, capability) != 0)
    return nearest_card(device).gb_per_second / 2.0;
  return capability < 30 ? 8 : capability < 80 ? 16 : capability < 90 ? 32 : 64;
}

}  // namespace

double transfer_microseconds(const Device& device, double copies, double bytes) {
  return copies * small_copy_microseconds + bytes / link_gb_per_second(device) / 1e3;
}

// The driver cuts small buffers from pages that it already has.
double allocation_microseconds(double bytes) { return bytes <= 1 << 20 ? 3 : 68; }

}  // namespace warpfit
