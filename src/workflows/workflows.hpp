#pragma once

#include "report/report.hpp"
#include "workflows/options.hpp"

namespace warpfit {

ExitCode run_tune(const Options& options);
ExitCode run_merge(const Options& options);
ExitCode run_check(const Options& options);
ExitCode run_explain(const Options& options);
ExitCode run_calibrate(const Options& options);
ExitCode run_capture(const Options& options);
ExitCode run_occupancy(const Options& options);
ExitCode run_devices(const Options& options);

}  // namespace warpfit
