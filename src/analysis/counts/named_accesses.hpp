#pragma once

#include "analysis/counts/counter.hpp"

namespace warpfit::counts {

// `ops` and `aims` are by instruction.
std::vector<AccessCounts> named_accesses(const exec::Job& job, const std::vector<Counts>& ops,
                                         const std::vector<Aim>& aims,
                                         const std::vector<std::string>& library_roots);

}  // namespace warpfit::counts
