#pragma once

#include <cmath>

#include "exec/lanewise.hpp"

// What floating-point instructions of every width have in common.
namespace warpfit::exec {

// A binary format narrower than double.
struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;

  U32 sign() const { return 1U << (exponent_bits + fraction_bits); }
  U32 nan() const { return sign() - 1; }
};

inline constexpr FloatFormat half_format{5, 10};
inline constexpr FloatFormat bfloat_format{8, 7};
inline constexpr FloatFormat single_format{8, 23};

// Of f16, bf16 or f32.
inline FloatFormat format_of(ptx::Type type) {
  return type.kind == ptx::Kind::bfloat ? bfloat_format : type.bits == 16 ? half_format : single_format;
}

// While it lives, the host's arithmetic rounds so.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding);
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;
  ~HostRounding();

 private:
  bool is_directed_;
};

double widen(U32 bits, FloatFormat format);
U32 narrow(double value, FloatFormat format, Rounding rounding, bool stays_finite = false);
U32 flush_subnormal(U32 bits, FloatFormat format);

// One element of any float type. The second applies all of the mode's modifiers.
double read_float(U64 bits, ptx::Type type, bool flushes);
U32 write_small_float(double value, Mode mode);

// The GPU has one NaN for the results of f32 arithmetic. For f64 it hands on a NaN among the inputs: of
// these, the last.
template <class T, class... Inputs>
T canonical(T value, [[maybe_unused]] Inputs... inputs) {
  if constexpr (std::is_same_v<T, float>) {
    return std::isnan(value) ? std::bit_cast<float>(0x7fffffff) : value;
  } else {
    ((value = std::isnan(inputs) ? std::bit_cast<double>(std::bit_cast<U64>(inputs) | U64{1} << 51) : value),
     ...);
    return value;
  }
}

template <class T>
T clamp_to_unit(T value) {
  return value > 0 ? std::min<T>(value, 1) : 0;
}

enum Extreme : std::uint8_t { takes_larger = 1, keeps_nan = 2, xors_signs = 4 };

std::uint8_t extreme_flags(const ptx::Spelling& spelling);

// min and max, for which -0 is less than +0.
template <class T>
T extreme(std::uint8_t flags, T a, T b) {
  const bool is_negative = std::signbit(a) != std::signbit(b);
  if ((flags & xors_signs) != 0) std::tie(a, b) = std::pair(std::abs(a), std::abs(b));
  if (std::isnan(a) && std::isnan(b)) return b + b;
  if ((flags & keeps_nan) != 0 && (std::isnan(a) || std::isnan(b))) return a + b;
  const bool is_less = a < b || (a == b && std::signbit(a));
  const T result = std::isnan(a) ? b : std::isnan(b) ? a : is_less == ((flags & takes_larger) != 0) ? b : a;
  return (flags & xors_signs) != 0 && is_negative ? -result : result;
}

}  // namespace warpfit::exec
