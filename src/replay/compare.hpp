#pragma once

#include "replay/element.hpp"

namespace warpfit {

// How one span after a run stands against its start and against the reference. Counts are of elements.
struct Difference {
  std::uint64_t changed = 0;    // from the start
  std::uint64_t differing = 0;  // from the reference, in any bit
  std::uint64_t wrong = 0;      // differing by more than the tolerance
  std::uint64_t unwritten = 0;  // wrong, and still as at the start
  std::uint64_t changed_floats = 0;
  std::uint64_t exponent_sum = 0;                   // of the changed floats
  std::uint64_t first_changed = ~std::uint64_t{0};  // a byte offset
  double worst_error = 0;                           // relative, among finite floats

  template <class Add, class Least, class Most>
  WARPFIT_HOST_DEVICE void merge(const Difference& part, Add add, Least least, Most most) {
    add(changed, part.changed);
    add(differing, part.differing);
    add(wrong, part.wrong);
    add(unwritten, part.unwritten);
    add(changed_floats, part.changed_floats);
    add(exponent_sum, part.exponent_sum);
    least(first_changed, part.first_changed);
    most(worst_error, part.worst_error);
  }
};

struct Tolerance {
  double relative = 0;
  // Sums that cancel end near zero, so an error is measured against at least this.
  double typical_size = 0;
};

// The typical size is the geometric mean of what the reference run wrote.
inline Tolerance tolerance_for(Element element, double relative, const Difference& reference) {
  const Format format = format_of(element);
  if (!format.is_float()) return {};
  Tolerance tolerance{relative >= 0 ? relative : default_tolerance(element)};
  if (reference.changed_floats != 0) {
    const auto mean_exponent = static_cast<int>(reference.exponent_sum / reference.changed_floats);
    tolerance.typical_size = ldexp(1.0, mean_exponent - format.bias());
  }
  return tolerance;
}

WARPFIT_HOST_DEVICE inline bool is_close(Format format, const Tolerance& tolerance, std::uint64_t start,
                                         std::uint64_t expected, std::uint64_t actual, double& worst_error) {
  if (!format.is_float()) return false;
  if (format.is_nan(expected) && format.is_nan(actual)) return actual != start;
  if (!format.is_finite(expected) || !format.is_finite(actual)) return false;
  const double wanted = format.decode(expected);
  const double gap = fabs(format.decode(actual) - wanted);
  if (gap == 0) return true;
  // Integers among floats read as subnormal.
  if (format.bits >= 32 && !format.is_normal(expected) && !format.is_normal(actual)) return false;
  // A skipped update is wrong however small it is, unless rounding could have swallowed it.
  if (actual == start && gap > ldexp(fabs(wanted), 1 - format.mantissa_bits)) return false;
  const double error = fmin(gap / fmax(fabs(wanted), tolerance.typical_size), 1e30);
  worst_error = fmax(worst_error, error);
  return error <= tolerance.relative;
}

WARPFIT_HOST_DEVICE inline void compare_word(Element element, const Tolerance& tolerance, std::uint64_t index,
                                             std::uint64_t start_word, std::uint64_t expected_word,
                                             std::uint64_t actual_word, Difference& sum) {
  if (actual_word == start_word && actual_word == expected_word) return;
  if (actual_word != start_word && 8 * index < sum.first_changed) sum.first_changed = 8 * index;
  with_format(element == Element::unknown ? Element::int8 : element, [&](Format format) {
    for (int shift = 0; shift < 64; shift += format.bits) {
      const std::uint64_t start = start_word >> shift & format.mask();
      const std::uint64_t expected = expected_word >> shift & format.mask();
      const std::uint64_t actual = actual_word >> shift & format.mask();
      sum.changed += actual != start;
      if (actual != start && format.is_float() && format.is_normal(actual)) {
        ++sum.changed_floats;
        sum.exponent_sum += format.exponent(actual);
      }
      if (actual == expected) continue;
      ++sum.differing;
      if (is_close(format, tolerance, start, expected, actual, sum.worst_error)) continue;
      ++sum.wrong;
      sum.unwritten += actual == start;
    }
  });
}

}  // namespace warpfit
