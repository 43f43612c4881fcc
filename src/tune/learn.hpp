#pragma once

#include "tune/space.hpp"
#include "tune/trials.hpp"

namespace warpfit {

// Finds out how the kernel uses its shape, by trying shapes that tell the ways apart.
Usage learn_usage(const Space& unexplored, Trials& trials);

}  // namespace warpfit
