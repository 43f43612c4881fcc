#pragma once

#include "analysis/checks/accesses.hpp"
#include "exec/block.hpp"

namespace warpfit::checks {

// Fills in what a kernel touches after each launch that it makes, and before the next. No barrier can have
// put that before the launch.
std::unique_ptr<exec::Observer> late_access_observer(const exec::Block& block,
                                                     std::vector<Accesses>& accesses);

}  // namespace warpfit::checks
