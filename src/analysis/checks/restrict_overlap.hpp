#pragma once

#include <set>

#include "core/finding.hpp"
#include "exec/job.hpp"

namespace warpfit::checks {

// Finds __restrict__ parameters that reach the same bytes as another parameter.
class RestrictOverlap {
 public:
  // Before the launch runs. The findings have no place yet.
  std::vector<Finding> check(const exec::Job& job, const std::set<std::string>& restricted);

 private:
  // For each kernel, the distances between its pointers at which it was tried.
  std::map<const exec::Program*, std::set<std::vector<std::uint64_t>>> tried_;
};

}  // namespace warpfit::checks
