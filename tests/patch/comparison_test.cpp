#include "patch/comparison.hpp"

#include "helpers/command.hpp"
#include "trace/log.hpp"
#include "tune/simulated_gpu.hpp"

namespace warpfit {
namespace {

bool prints_the_same(const std::string& original, const std::string& repeat, const std::string& changed,
                     Allowance allowance = {}) {
  return compare_outputs({{{}, {}, {}, original}, {{}, {}, {}, repeat}, {{}, {}, {}, changed}}, allowance)
      .difference.empty();
}

TEST(Outputs, LoseOnlyWhatVariesAnyway) {
  EXPECT_TRUE(prints_the_same("sum 12, took 103\n", "sum 12, took 98\n", "sum 12, took  7\n"));
  EXPECT_FALSE(prints_the_same("sum 12, took 103\n", "sum 12, took 98\n", "sum 13, took 7\n"));
  EXPECT_FALSE(prints_the_same("PASS 5\n", "PASS 6\n", "FAIL 5\n"));
  EXPECT_FALSE(prints_the_same("a\n", "a\n", "a\nb\n"));
}

TEST(Outputs, MayDifferInTimingsThatHappenedToRepeat) {
  EXPECT_TRUE(prints_the_same("0.2 ms, 9 GB/s\n", "0.2 ms, 9 GB/s\n", "0.1 ms, 18 GB/s\n"));
  EXPECT_TRUE(prints_the_same("Time (s): 2\n", "Time (s): 2\n", "Time (s): 1\n"));
  EXPECT_TRUE(
      prints_the_same("TIME TO SUM TOOK: 0.02\n", "TIME TO SUM TOOK: 0.02\n", "TIME TO SUM TOOK: 0.01\n"));
  EXPECT_TRUE(prints_the_same("add 0.07 1280.1\n", "add 0.07 1279.5\n", "add 0.04 2100.9\n"));
  EXPECT_FALSE(prints_the_same("add 0.07 1280.1\n", "add 0.07 1280.1\n", "add 0.04 1280.1\n"));
  EXPECT_FALSE(prints_the_same("time 2\n", "time 2\n", "time 1\n", {.prints = true}));
  EXPECT_FALSE(prints_the_same("12 steps\n", "12 steps\n", "11 steps\n"));
}

TEST(Outputs, InAnyOrderAreStillCompared) {
  EXPECT_TRUE(prints_the_same("t 1\nt 2\nt 3\n", "t 2\nt 3\nt 1\n", "t 3\nt 1\nt 2\n"));
  EXPECT_FALSE(prints_the_same("t 1\nt 2\nt 3\n", "t 2\nt 3\nt 1\n", "t 3\nt 1\nt 4\n"));
}

TEST(Outputs, RoundOtherwiseOnlyAfterAShownReordering) {
  EXPECT_FALSE(prints_the_same("300.000\n", "300.000\n", "300.001\n"));
  EXPECT_TRUE(prints_the_same("300.000\n", "300.000\n", "300.001\n", {.reorders = true}));
  EXPECT_FALSE(prints_the_same("300.000\n", "300.000\n", "301.467\n", {.reorders = true}));
  EXPECT_FALSE(prints_the_same("1966000\n", "1966000\n", "1965999\n", {.reorders = true, .prints = true}));
  EXPECT_FALSE(prints_the_same("0 wrong\n", "0 wrong\n", "1 wrong\n", {.reorders = true}));
}

template <class T>
Comparison compare_copies(const std::array<std::vector<T>, 3>& runs, Allowance allowance = {}) {
  const TempDirectory directory;
  std::vector<Trace> traces;
  for (const std::vector<T>& values : runs) {
    fs::remove_all(log_directory(directory.path()));
    prepare_log(directory.path(), {});
    ReadbackLog(directory.path(), directory.path()).add_copy(bytes_of(values));
    traces.push_back({{}, {}, collect_readbacks(directory.path())});
  }
  return compare_readbacks({traces[0], traces[1], traces[2]}, allowance, directory.path());
}

TEST(Readbacks, MustHaveTheSameBitsUnlessReordered) {
  const std::vector<float> ones(5000, 1.0F);
  std::vector<float> near = ones;
  near.back() = 1.00001F;
  EXPECT_EQ(compare_copies<float>({ones, ones, ones}).difference, "");
  EXPECT_THAT(compare_copies<float>({ones, ones, near}).difference, HasSubstr("20000 bytes"));
  EXPECT_EQ(compare_copies<float>({ones, ones, near}, {.reorders = true}).difference, "");
  near.back() = 1.001F;
  EXPECT_NE(compare_copies<float>({ones, ones, near}, {.reorders = true}).difference, "");
  EXPECT_NE(compare_copies<int>({{{1'000'000}, {1'000'000}, {1'000'001}}}, {.reorders = true}).difference,
            "");
  EXPECT_NE(compare_copies<int>({{{1, 2}, {1, 2}, {1}}}).difference, "");
}

TEST(Readbacks, ThatVaryAreLeftOutOrVerifyNothing) {
  const Comparison clock = compare_copies<int>({{{1, 2, 3, 4, 50}, {1, 2, 3, 4, 60}, {1, 2, 3, 4, 70}}});
  EXPECT_EQ(clock.difference + clock.gap, "");
  EXPECT_NE(compare_copies<int>({{{1, 2, 3, 4, 50}, {1, 2, 3, 4, 60}, {1, 2, 9, 9, 70}}}).difference, "");
  EXPECT_THAT(compare_copies<int>({{{1, 2}, {3, 4}, {5, 6}}}).gap, HasSubstr("two runs of the original"));
}

}  // namespace
}  // namespace warpfit
