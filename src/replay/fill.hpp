#pragma once

#include "replay/element.hpp"
#include "support/range.hpp"

namespace warpfit {

enum class Fill : std::uint8_t {
  captured,
  noise,          // large as integers, and ordinary as floats or doubles
  flip,           // the lowest bit of every element
  nudge,          // the lowest bit of about half the elements
  jitter,         // floats shrink by up to a third, so they keep their sign and stay in range
  jitter_zeros,   // the same, and zeros become ordinary numbers
  keep_the_ends,  // jitter_zeros near the ends and zeros between, so that one lost element shows in a sum
};

// How one span starts a run. Any word can be worked out again from this, so no start state is stored.
struct Start {
  Element element = Element::unknown;
  Fill fill = Fill::captured;
  std::uint64_t seed = 0;
  std::uint64_t rotation = 0;   // in words, fewer than the span has
  std::uint64_t inner_end = 0;  // in words: where the data may end, if that is before the span does

  bool operator==(const Start&) const = default;
};

WARPFIT_HOST_DEVICE inline std::uint64_t disturb(Format format, Fill fill, std::uint64_t value,
                                                 std::uint64_t random) {
  if (fill == Fill::flip) return value ^ 1;
  if (fill == Fill::nudge) return value ^ (random & 1);
  // Small integers among floats read as subnormal or NaN, and stay as they are.
  if (format.is_finite(value) && format.exponent(value) > 1)
    return value - (random & format.mantissa_mask() >> 1);
  if (value != 0 || fill == Fill::jitter) return value;
  return (static_cast<std::uint64_t>(format.bias()) << format.mantissa_bits) -
         (random & format.mantissa_mask());
}

// Word `index` of a span whose captured content is at `source`.
WARPFIT_HOST_DEVICE inline std::uint64_t start_word(const Range& source, const Start& start,
                                                    std::uint64_t index) {
  if (start.fill == Fill::captured && start.rotation == 0) return load_word(source, index);
  const std::uint64_t random = mix(start.seed + index);
  const std::uint64_t left = source.bytes - 8 * index;
  const std::uint64_t inside = left >= 8 ? ~std::uint64_t{0} : (std::uint64_t{1} << 8 * left) - 1;
  if (start.fill == Fill::noise) return (0x4000000040000000 | (random & 0x00ffffff00ffffff)) & inside;

  constexpr std::uint64_t end_words = 64;
  const bool at_an_end =
      index < end_words || source.words() - index <= end_words || start.inner_end - index <= end_words;
  if (start.fill == Fill::keep_the_ends && !at_an_end) return 0;

  const std::uint64_t rotated = index + start.rotation;
  const std::uint64_t word = load_word(source, rotated < source.words() ? rotated : rotated - source.words());
  if (start.fill == Fill::captured) return word & inside;
  return inside & with_format(start.element, [&](Format format) {
           std::uint64_t result = 0;
           for (int shift = 0; shift < 64; shift += format.bits) {
             result |= disturb(format, start.fill, word >> shift & format.mask(), random >> shift) << shift;
           }
           return result;
         });
}

}  // namespace warpfit
