#pragma once

#include "tune/bench.hpp"

namespace warpfit {

// For a shape whose floats are close to the original's, but not the same. A tolerance would also excuse a
// lost item or another operand, so both run again with arithmetic that is exact in any order, and must then
// give the same bits. Empty where that cannot be tried.
std::optional<bool> only_reorders(const Bench& bench, const Launch& original, const Launch& varied,
                                  std::size_t snapshot, const Shape& shape,
                                  const std::vector<Scenario>& scenarios);

}  // namespace warpfit
