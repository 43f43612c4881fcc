#pragma once

#include "cli/options.hpp"
#include "report/occupancy_report.hpp"
#include "report/report.hpp"

namespace warpfit {

ExitCode run_tune(const Options& options);
ExitCode run_check(const Options& options);
ExitCode run_capture(const Options& options);
ExitCode run_occupancy(const Options& options);
ExitCode run_devices(const Options& options);

// From --device.
Device named_device(const Options& options);

// Compiles the sources, and keeps the kernels that --kernel matches.
OccupancyReport occupancy_of(const Options& options, const Sources& sources);

}  // namespace warpfit
