#include "replay/layout.hpp"

#include <gtest/gtest.h>

namespace warpfit {
namespace {

TEST(Layout, APoolIsCutWhereArgumentsPointAndGuardsFillTheWindow) {
  constexpr std::uint64_t pool = 7 * window_bytes + 4096;
  Snapshot snapshot{"", {Argument(8), Argument(8), {100, 0, 0, 0}}, {{pool, 3000}}};
  set_word(snapshot.arguments[0], 0, pool + 1000);
  set_word(snapshot.arguments[1], 0, pool);
  const std::string symbol = "_Z1kPK6float4Pdi";
  const std::vector<Span> spans = spans_of(symbol, snapshot);
  ASSERT_EQ(spans.size(), 4);
  EXPECT_TRUE(spans[0].is_guard() && spans[3].is_guard());
  EXPECT_EQ(spans[0].range.address, 7 * window_bytes);
  EXPECT_EQ(spans[3].range.end(), 8 * window_bytes);
  for (std::size_t index = 1; index < spans.size(); ++index)
    EXPECT_EQ(spans[index].range.address, spans[index - 1].range.end());
  EXPECT_EQ(spans[1].declared, Element::f64);
  EXPECT_EQ(spans[2].declared, Element::f32);
  EXPECT_TRUE(spans[2].is_const);
  EXPECT_EQ(describe(spans[2], snapshot), "argument 1");
  EXPECT_EQ(counts_in(symbol, snapshot), std::vector<std::uint64_t>{100});
}

}  // namespace
}  // namespace warpfit
