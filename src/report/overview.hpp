#pragma once

#include <set>

#include "report/report.hpp"

// The parts of an HTML report that show the whole run. Each is empty where it has nothing to show.
namespace warpfit {

std::string escaped(const std::string& text);

// A row for each stream, and a bar for each command.
std::string stream_timeline(const std::vector<Activity>& activities);

// `linked` are the launches that have a section, whose id is "launch-" and their number.
std::string site_table(const Report& report, const std::set<std::size_t>& linked);

// Warp instructions per second against those per byte of DRAM traffic.
std::string roofline(const Report& report);

}  // namespace warpfit
