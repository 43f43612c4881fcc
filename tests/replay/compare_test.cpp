#include "replay/compare.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <limits>

namespace warpfit {
namespace {

Difference compare_floats(float start, float expected, float actual, double typical_size = 0) {
  const auto word = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  Difference difference;
  compare_word(Element::f32, {1e-4, typical_size}, 0, word(start), word(expected), word(actual), difference);
  return difference;
}

TEST(Compare, RoundingDiffersButIsNotWrong) {
  const Difference difference = compare_floats(0, 1000, 1000.01F);
  EXPECT_EQ(difference.differing, 1);
  EXPECT_EQ(difference.wrong, 0);
  EXPECT_NEAR(difference.worst_error, 1e-5, 1e-7);
  EXPECT_EQ(compare_floats(0, 1000, 1001).wrong, 1);
}

TEST(Compare, ASumThatCancelsIsHeldAgainstTheTypicalSize) {
  EXPECT_EQ(compare_floats(5, 1e-7F, -1e-7F, 1).wrong, 0);
  EXPECT_EQ(compare_floats(5, 1e-7F, -1e-7F).wrong, 1);
}

TEST(Compare, ASkippedUpdateIsWrongInsideTheTolerance) {
  EXPECT_EQ(compare_floats(1000, 1000.01F, 1000).unwritten, 1);
}

TEST(Compare, NothingIsCloseToNanOrInfinity) {
  using Limits = std::numeric_limits<float>;
  EXPECT_EQ(compare_floats(0, 1, Limits::quiet_NaN()).wrong, 1);
  EXPECT_EQ(compare_floats(0, Limits::quiet_NaN(), 1).wrong, 1);
  EXPECT_EQ(compare_floats(0, Limits::max(), Limits::infinity()).wrong, 1);
}

TEST(Compare, IntegersAmongFloatsAreExact) {
  EXPECT_EQ(compare_floats(1, std::bit_cast<float>(100'000), std::bit_cast<float>(100'001), 1).wrong, 1);
}

TEST(Format, DecodesEachKindOfFloat) {
  EXPECT_EQ(format_of(Element::f16).decode(0xc100), -2.5);
  EXPECT_EQ(format_of(Element::f16).decode(0x0001), 0x1p-24);
  EXPECT_EQ(format_of(Element::bf16).decode(0x3fc0), 1.5);
  EXPECT_EQ(format_of(Element::f64).decode(std::bit_cast<std::uint64_t>(0.1)), 0.1);
}

}  // namespace
}  // namespace warpfit
