#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "shims/cudart/api.hpp"

// The driver API, as a thin layer over the runtime. The two share their codes, handles and attributes.
namespace warpfit::cudart {

inline CUresult as_driver(cudaError_t error) { return static_cast<CUresult>(error); }

}  // namespace warpfit::cudart
