#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "shims/cudart/api.hpp"

// The driver API, as a thin layer over the runtime. The two share their codes, handles and attributes.
namespace warpfit::cudart {

inline CUresult as_driver(cudaError_t error) { return static_cast<CUresult>(error); }

// A context is its device's number, plus 1.
inline CUcontext context_of(int device) { return reinterpret_cast<CUcontext>(std::intptr_t{device} + 1); }

}  // namespace warpfit::cudart
