#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define WARPFIT_HOST_DEVICE __host__ __device__
#else
#define WARPFIT_HOST_DEVICE
#endif

namespace warpfit {

// The SplitMix64 finaliser: a bijection in which every input bit moves every output bit.
WARPFIT_HOST_DEVICE inline std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

}  // namespace warpfit
