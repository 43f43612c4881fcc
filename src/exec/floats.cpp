#include "exec/floats.hpp"

#include <cfenv>

namespace warpfit::exec {
namespace {

int bias_of(FloatFormat format) { return (1 << (format.exponent_bits - 1)) - 1; }

U32 infinity_of(FloatFormat format) { return format.nan() >> format.fraction_bits << format.fraction_bits; }

double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<U64>(1023 + exponent) << 52); }

}  // namespace

HostRounding::HostRounding(Rounding rounding) : is_directed_(rounding != Rounding::nearest) {
  constexpr std::array host_modes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  if (is_directed_) std::fesetround(host_modes.at(static_cast<int>(rounding)));
}

HostRounding::~HostRounding() {
  if (is_directed_) std::fesetround(FE_TONEAREST);
}

double widen(U32 bits, FloatFormat format) {
  const U32 size = bits & format.nan();
  const auto exponent = static_cast<int>(size >> format.fraction_bits);
  const U32 implicit = 1U << format.fraction_bits;
  double value = (size % implicit + (exponent == 0 ? 0 : implicit)) *
                 power_of_two(std::max(exponent, 1) - bias_of(format) - format.fraction_bits);
  if (format.has_infinity ? size > infinity_of(format) : size == format.nan()) value = NAN;
  if (format.has_infinity && size == infinity_of(format)) value = INFINITY;
  return (bits & format.sign()) != 0 ? -value : value;
}

U32 narrow(double value, FloatFormat format, Rounding rounding, bool stays_finite) {
  if (std::isnan(value)) return format.nan();
  const U32 sign = std::signbit(value) ? format.sign() : 0;
  const U32 largest = (format.has_infinity ? infinity_of(format) : format.nan()) - 1;
  if (std::isinf(value)) return sign | (stays_finite ? largest : largest + 1);

  const int smallest_exponent = 1 - bias_of(format);
  const int exponent = std::clamp(value == 0 ? 0 : std::ilogb(value), smallest_exponent, bias_of(format) + 2);
  const double steps = std::min(std::abs(value) * power_of_two(format.fraction_bits - exponent), 0x1p32);
  const bool is_outward = rounding == (sign != 0 ? Rounding::down : Rounding::up);
  const bool is_inward = !is_outward && rounding != Rounding::nearest && rounding != Rounding::away;
  const double whole = is_outward                   ? std::ceil(steps)
                       : is_inward                  ? std::floor(steps)
                       : rounding == Rounding::away ? std::round(steps)
                                                    : std::nearbyint(steps);
  if (whole == 0) return sign;
  // A carry out of the fraction raises the exponent by itself.
  const U64 size =
      (static_cast<U64>(exponent - smallest_exponent) << format.fraction_bits) + static_cast<U64>(whole);
  if (size <= largest) return sign | static_cast<U32>(size);
  return sign | (is_inward || stays_finite ? largest : largest + 1);
}

U32 flush_subnormal(U32 bits, FloatFormat format) {
  return (bits & infinity_of(format)) == 0 ? bits & format.sign() : bits;
}

double read_float(U64 bits, ptx::Type type, bool flushes) {
  if (type.bits == 64) return std::bit_cast<double>(bits);
  const FloatFormat format = format_of(type);
  const U32 word = flushes ? flush_subnormal(static_cast<U32>(bits), format) : static_cast<U32>(bits);
  return type.bits == 32 ? std::bit_cast<float>(word) : widen(word, format);
}

U32 write_small_float(double value, Mode mode) {
  if (mode.saturates) value = clamp_to_unit(value);
  if (mode.rectifies && value <= 0) value = 0;
  const FloatFormat format = format_of(mode.type);
  const U32 bits = narrow(value, format, mode.rounding);
  // Twice the value is rounded to full precision, and so shows what only rounds up to a normal number.
  const bool is_tiny =
      mode.flushes && (narrow(2 * value, format, mode.rounding) & format.nan()) >> format.fraction_bits < 2;
  return is_tiny ? bits & format.sign() : bits;
}

std::uint8_t extreme_flags(const ptx::Spelling& spelling) {
  return (spelling.name() == "max" ? takes_larger : 0) | (spelling.has("NaN") ? keeps_nan : 0) |
         (spelling.has("xorsign") ? xors_signs : 0);
}

}  // namespace warpfit::exec
