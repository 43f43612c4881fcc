#pragma once

#include "shims/cudart/api.hpp"

// What the hooks in a Python script have told of its kernels.
namespace warpfit::cudart {

// Null unless they have given the PTX that this cubin was assembled from.
const Image* source_of_cubin(const char* cubin);

// Those of this thread's next launch.
std::vector<exec::NamedArray> take_named_arrays();

}  // namespace warpfit::cudart
