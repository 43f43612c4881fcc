#pragma once

#include <cmath>
#include <cstring>

#include "support/mix.hpp"

namespace warpfit {

// What a stretch of memory is taken to hold. Only floating point is ever compared with a tolerance.
enum class Element : std::uint8_t { unknown, int8, int16, int32, int64, f16, bf16, f32, f64 };

// How one element lies in a 64-bit word.
struct Format {
  int bits;
  int mantissa_bits = 0;  // 0 for all but floating point

  WARPFIT_HOST_DEVICE bool is_float() const { return mantissa_bits != 0; }
  WARPFIT_HOST_DEVICE std::uint64_t mask() const { return ~std::uint64_t{0} >> (64 - bits); }
  WARPFIT_HOST_DEVICE int bias() const { return (1 << (bits - mantissa_bits - 2)) - 1; }
  WARPFIT_HOST_DEVICE std::uint64_t mantissa_mask() const { return (std::uint64_t{1} << mantissa_bits) - 1; }
  WARPFIT_HOST_DEVICE int exponent(std::uint64_t value) const {
    return static_cast<int>((value & mask() >> 1) >> mantissa_bits);
  }
  WARPFIT_HOST_DEVICE bool is_finite(std::uint64_t value) const { return exponent(value) <= 2 * bias(); }
  WARPFIT_HOST_DEVICE bool is_normal(std::uint64_t value) const {
    return exponent(value) != 0 && is_finite(value);
  }
  WARPFIT_HOST_DEVICE bool is_nan(std::uint64_t value) const {
    return !is_finite(value) && (value & mantissa_mask()) != 0;
  }

  // For finite values.
  WARPFIT_HOST_DEVICE double decode(std::uint64_t value) const {
    const int scale = exponent(value);
    const std::uint64_t digits = (value & mantissa_mask()) + (scale != 0 ? mantissa_mask() + 1 : 0);
    const double size = ldexp(static_cast<double>(digits), (scale != 0 ? scale : 1) - bias() - mantissa_bits);
    return value >> (bits - 1) != 0 ? -size : size;
  }
};

// Calls work(format) with a constant, so that loops over the elements of a word unroll.
template <class Work>
WARPFIT_HOST_DEVICE auto with_format(Element element, const Work& work) {
  switch (element) {
    case Element::int8: return work(Format{8});
    case Element::int16: return work(Format{16});
    case Element::int32: return work(Format{32});
    case Element::f16: return work(Format{16, 10});
    case Element::bf16: return work(Format{16, 7});
    case Element::f32: return work(Format{32, 23});
    case Element::f64: return work(Format{64, 52});
    default: return work(Format{64});
  }
}

inline Format format_of(Element element) {
  return with_format(element, [](Format format) { return format; });
}

// The relative error that a changed order of floating-point operations may cause.
inline double default_tolerance(Element element) {
  if (!format_of(element).is_float()) return 0;
  return element == Element::f64 ? 1e-10 : element == Element::f32 ? 1e-4 : 1e-2;
}

}  // namespace warpfit
