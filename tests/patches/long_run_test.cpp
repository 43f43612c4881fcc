#include "patches/patches.hpp"

namespace warpfit {
namespace {

json tuned_on_cpu(const Words& arguments, int exit_code, Words options = {}) {
  options.insert(options.begin(),
                 {"tune", "--no-gpu", "--shape-only", "tests/patches/programs/long_runs.cu"});
  options.emplace_back("--");
  options.insert(options.end(), arguments.begin(), arguments.end());
  return warpfit_json(options, exit_code);
}

TEST(LongLaunch, IsJudgedOnAMiniatureAndVerifiedAtItsRealSize) {
  const json report = tuned_on_cpu({"one_kernel", "3000001"}, 0);
  EXPECT_THAT(report.at("launches").at(0).at("notes").dump(), HasSubstr("on a miniature, <<<1024, 8>>>"));
  EXPECT_EQ(report.at("patch").at("verified"), "whole-program");
  EXPECT_GT(report.at("patch").at("speedup"), 4);
}

TEST(LongLaunch, GetsNoPatchThatOnlyItsMiniaturePasses) {
  const json report = tuned_on_cpu({"late_lanes", "3000001"}, 0);
  EXPECT_EQ(report.at("patch").at("diff"), "");
  EXPECT_THAT(report.at("launches").at(0).at("notes").dump(), HasSubstr("changes the program's results"));
}

TEST(LongProgram, GetsOnlyASuggestionUnlessASmallerInputVerifiesIt) {
  const Words large{"churn", "2000000"};
  const json unverified = tuned_on_cpu(large, 3).at("patch");
  EXPECT_EQ(unverified.at("verified"), "partial");
  EXPECT_THAT(unverified.value("reason", ""), HasSubstr("--verify-with"));

  const json verified = tuned_on_cpu(large, 0, {"--verify-with", "churn 1001"}).at("patch");
  EXPECT_EQ(verified.at("verified"), "whole-program");
  EXPECT_EQ(verified.at("diff"), unverified.at("diff"));

  EXPECT_THAT(tuned_on_cpu(large, 3, {"--verify-with", "one_kernel"}).at("patch").value("reason", ""),
              HasSubstr("does not launch churn"));
}

TEST(VerifyWith, RefusesArgumentsThatTheProgramFailsOn) {
  const Finished finished = warpfit({"tune", "--no-gpu", "--verify-with", "unknown",
                                     "tests/patches/programs/long_runs.cu", "--", "one_kernel"});
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_THAT(finished.errors, HasSubstr("exits with 1 on the arguments of --verify-with"));
}

}  // namespace
}  // namespace warpfit
