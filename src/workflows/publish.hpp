#pragma once

#include "report/check_report.hpp"
#include "workflows/options.hpp"

namespace warpfit {

// Each prints the report, writes the files that were asked for, and gives the exit code.
ExitCode publish(const Options& options, const Report& report);
ExitCode publish(const Options& options, const CheckReport& report);

}  // namespace warpfit
