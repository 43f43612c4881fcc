#pragma once

#include "tune/space.hpp"
#include "tune/trials.hpp"

namespace warpfit {

// Each costs a new process, so a search ends after this many crashes and hangs.
inline constexpr int most_workers_lost = 8;

// Tries a coarse net of shapes, then the neighbours of the best until they stop improving.
void explore(const Space& space, Trials& trials);

// True where blocks of other sizes were tried and all failed, while some power of two passed.
bool needs_power_of_two(const std::deque<Trial>& trials, const Shape& original);

}  // namespace warpfit
