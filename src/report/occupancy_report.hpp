#pragma once

#include <string>
#include <vector>

#include "model/occupancy.hpp"

namespace warpfit {

struct KernelOccupancy {
  std::string name;  // empty where the resources were given as numbers
  Resources resources;
};

struct OccupancyReport {
  Device device;
  std::vector<KernelOccupancy> kernels{};
  int block = 0;  // 0 for a range of sizes
  int dynamic_shared = 0;
  std::vector<std::string> notes{};
};

std::vector<int> blocks_to_show(const OccupancyReport& report, const KernelOccupancy& kernel);

std::string as_text(const OccupancyReport& report);
std::string devices_as_text();

}  // namespace warpfit
