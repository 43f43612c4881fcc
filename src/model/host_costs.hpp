#pragma once

#include "model/device.hpp"

// What calls of the host's cost. Each is about the least that bench/host_calls.cu measured.
namespace warpfit {

// From the end of a kernel, through a wait for it, to the start of the next.
inline constexpr double wait_microseconds = 5;
inline constexpr double small_copy_microseconds = 5;

// Between the host and the GPU, at the peak rate of their link.
double transfer_microseconds(const Device& device, double copies, double bytes);

// Of cudaMalloc and cudaFree together.
double allocation_microseconds(double bytes);

}  // namespace warpfit
