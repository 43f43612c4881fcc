#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace warpfit::numerics {

// The discrete Fourier transform over all axes, in place and not scaled. The last axis runs fastest.
void transform(std::vector<std::complex<double>>& values, const std::vector<std::int64_t>& sides,
               bool is_inverse);

}  // namespace warpfit::numerics
