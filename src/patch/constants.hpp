#pragma once

#include "patch/variant.hpp"

// Changes of constants that take a build for each value.
namespace warpfit {

// One for each combination of the values of --vary. Those that fail say why.
std::vector<Change> vary_constants(const TuningJob& job, const std::vector<Choices>& varied);

// Finds the constants that a site's kernel or a later stage depends on, and gives the best value of each that
// gains.
std::vector<Change> search_constants(const TuningJob& job, const std::vector<SiteSearch>& searches,
                                     const std::vector<Choices>& varied);

}  // namespace warpfit
