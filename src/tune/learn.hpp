#pragma once

#include "ptx/indexing.hpp"
#include "tune/space.hpp"
#include "tune/trials.hpp"

namespace warpfit {

// Finds out how the kernel uses its shape, by trying shapes that tell the ways apart.
Usage learn_usage(const Space& unexplored, Trials& trials);

// Takes from the usage whatever the code of the site's kernels does not bear out, and finds which axes are
// guarded.
void hold_to_code(const std::vector<ptx::Indexing>& kernels, Space& space, Judge& judge);

}  // namespace warpfit
