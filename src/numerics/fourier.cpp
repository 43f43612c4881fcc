#include "numerics/fourier.hpp"

#include <unsupported/Eigen/FFT>

#include "support/interrupt.hpp"

namespace warpfit::numerics {

void transform(std::vector<std::complex<double>>& values, const std::vector<std::int64_t>& sides,
               bool is_inverse) {
  // It keeps the factors of each length for the next call.
  static auto& fft = *new Eigen::FFT<double>({}, Eigen::FFT<double>::Unscaled);
  std::int64_t step = std::ssize(values);
  for (const std::int64_t side : sides) {
    step /= side;
    // Eigen cannot take this length, whose transform changes nothing.
    if (side == 1) continue;
    std::vector<std::complex<double>> line(side);
    std::vector<std::complex<double>> result(side);
    for (std::int64_t number = 0; number < std::ssize(values) / side; ++number) {
      stop_if_overdue();
      std::complex<double>* const first = &values[number / step * step * side + number % step];
      for (std::int64_t index = 0; index < side; ++index) line[index] = first[index * step];
      is_inverse ? fft.inv(result.data(), line.data(), side) : fft.fwd(result.data(), line.data(), side);
      for (std::int64_t index = 0; index < side; ++index) first[index * step] = result[index];
    }
  }
}

}  // namespace warpfit::numerics
