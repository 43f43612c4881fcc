#pragma once

#include "rewrite/rewrites.hpp"

namespace warpfit::rewrite {

// `int i = blockIdx.x * blockDim.x + threadIdx.x`, through which alone a kernel sees its place along an axis.
struct ThreadIndex {
  const Declaration* variable;
  int grid_axis;
  int block_axis;
};

// Only for a plain kernel.
std::optional<ThreadIndex> thread_index(const Kernel& kernel, const Evidence& evidence, int grid_axis);

// The same kernel, with each index that it repeats, or puts together from locals, in that one form. None
// where it has no such index.
std::optional<std::string> with_named_indices(const Kernel& kernel, const Evidence& evidence);

}  // namespace warpfit::rewrite
