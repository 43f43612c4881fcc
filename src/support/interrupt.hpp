#pragma once

#include <string>

namespace warpfit {

// From now on Ctrl-C, SIGTERM, SIGHUP and the end of `seconds` (0 for no limit) only set interrupted(), so
// that the work so far can be reported. A third of them ends the process.
void defer_interrupts(unsigned seconds = 0);

bool interrupted();

// Why, in words for a report.
std::string interruption();

// For work that has no result to give half way. Throws Error on a second interrupt, or a few seconds after
// the first.
void stop_if_overdue();

}  // namespace warpfit
