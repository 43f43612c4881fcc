#pragma once

#include <string>

#include "report/occupancy_report.hpp"
#include "report/report.hpp"

namespace warpfit {

// Each is one document, and ends with a line break.
std::string as_json(const Report& report);
std::string as_json(const OccupancyReport& report);
std::string devices_as_json();

}  // namespace warpfit
