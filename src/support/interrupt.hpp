#pragma once

namespace warpfit {

// From now on the first Ctrl-C or SIGTERM only sets interrupted(); a second one ends the process.
void defer_interrupts();

bool interrupted();

}  // namespace warpfit
