#include "exec/halves.hpp"

#include <gtest/gtest.h>

namespace warpfit::exec {
namespace {

// Every value, the tie between it and the next, and the floats on both sides of each.
template <class Format>
void expect_as_general(FloatFormat format) {
  for (U32 bits = 0; bits <= 0xffff; ++bits) {
    const double value = widen(bits, format);
    ASSERT_EQ(to_word(canonical(Format::read(bits | 0xabcd0000))),
              to_word(canonical(static_cast<float>(value))));
    const bool is_largest = std::isinf(widen(bits + 1, format));
    const double step = is_largest ? value - widen(bits - 1, format) : widen(bits + 1, format) - value;
    for (const double near : {value, value + step / 2, value + step, value * 0x1p-30}) {
      for (const U32 nudge : {0U, 1U, ~0U}) {
        const auto single = std::bit_cast<float>(to_word(static_cast<float>(near)) + nudge);
        ASSERT_EQ(Format::write(single), narrow(single, format, Rounding::nearest)) << single;
      }
    }
  }
}

TEST(Halves, AreConvertedAsAnyFormatIs) {
  expect_as_general<Half>(half_format);
  expect_as_general<Bfloat>(bfloat_format);
}

}  // namespace
}  // namespace warpfit::exec
