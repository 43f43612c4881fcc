#include "helpers/command.hpp"

namespace warpfit {
namespace {

constexpr const char* whole_runs = "tests/explain/programs/whole_runs.cu";

json explained_run(const std::string& name, int exit_code, Words options = {}) {
  options.insert(options.begin(), {"explain", "--no-gpu", whole_runs});
  options.insert(options.end(), {"--", name});
  return warpfit_json(options, exit_code);
}

json launch_named(const json& report, const std::string& kernel) {
  for (const json& launch : report.at("launches")) {
    if (launch.at("kernel").get<std::string>().starts_with(kernel)) return launch;
  }
  ADD_FAILURE() << "no launch of " << kernel;
  return {};
}

TEST(SampledRun, CutsALongLaunchShortAndBlamesNoFaultOnWhatItLeftUnwritten) {
  const json report = explained_run("large", 3);
  const json churn = launch_named(report, "churn");
  EXPECT_EQ(churn.at("sampling"), json({{"skipped", 0}, {"partial", 1}, {"incomplete_data", false}}));
  EXPECT_GT(churn.at("total_microseconds"), 100);
  EXPECT_EQ(launch_named(report, "increment").at("sampling"),
            json({{"skipped", 0}, {"partial", 0}, {"incomplete_data", false}}));
  const json gather = launch_named(report, "gather");
  EXPECT_EQ(gather.at("sampling").at("incomplete_data"), true);
  EXPECT_EQ(gather.at("findings"), json::array());
  EXPECT_THAT(gather.value("skipped", ""), HasSubstr("--no-sampling"));
}

TEST(SampledRun, IsTheSameOnAnyNumberOfCores) {
  EXPECT_EQ(explained_run("verified", 3, {"--jobs", "1"}), explained_run("verified", 3, {"--jobs", "3"}));
}

TEST(SampledRun, SaysThatItMayBeWhyTheProgramFailed) {
  const Finished finished = warpfit({"explain", "--no-gpu", whole_runs, "--", "verified"});
  EXPECT_EQ(finished.exit_code, 3);
  EXPECT_THAT(finished.output,
              testing::AllOf(HasSubstr("of 1 launch, 0 ran in full, 1 in part"),
                             HasSubstr("exit code 1, perhaps only on the incomplete results")));
}

TEST(SampledRun, SkipsRepeatsButCountsThem) {
  const json sampled = explained_run("repeated", 3).at("launches").at(0);
  const json whole = explained_run("repeated", 0, {"--no-sampling"}).at("launches").at(0);
  EXPECT_GT(sampled.at("sampling").at("skipped"), 0);
  EXPECT_FALSE(whole.contains("sampling"));
  EXPECT_EQ(sampled.at("count"), 120'000);
  EXPECT_EQ(sampled.at("total_microseconds"), whole.at("total_microseconds"));
}

TEST(SampledRun, EndsALoopThatWaitsForSkippedResults) {
  const json report = explained_run("converging", 3);
  EXPECT_THAT(report.at("problems").dump(), HasSubstr("may never stop"));
  EXPECT_TRUE(report.at("launches").at(0).contains("explanation"));
}

TEST(WholeRun, IsExplainedAsFarAsItCameBeforeTheTimeout) {
  explained_run("unequal", 0);
  const json report = explained_run("large", 3, {"--no-sampling", "--jobs", "1", "--timeout", "4"});
  EXPECT_THAT(report.at("problems").dump(), HasSubstr("without --no-sampling"));
  EXPECT_TRUE(launch_named(report, "churn").contains("explanation"));
}

TEST(WholeRun, PutsTheLongestKernelFirst) {
  const json launches = explained_run("unequal", 0).at("launches");
  EXPECT_THAT(launches.at(0).at("kernel").get<std::string>(), HasSubstr("churn"));
  EXPECT_NE(launches.at(1).at("findings"), json::array());
}

TEST(WholeRun, NamesRepeatedCopiesThatOutweighTheKernels) {
  const json finding = explained_run("copies-each-step", 0).at("findings").at(0);
  EXPECT_EQ(finding.at("id"), "transfer-bound");
  EXPECT_THAT(finding.value("message", ""),
              HasSubstr("14 repeated copies between the host and the GPU move 58.7 MB"));
  const int line = finding.at("line");
  EXPECT_EQ(finding.at("other").at("line"), line + 2);
  EXPECT_THAT(finding.value("fix", ""), HasSubstr("whole_runs.cu:" + std::to_string(line + 3)));
  EXPECT_EQ(explained_run("copies-once", 0).at("findings"), json::array());
}

TEST(WholeRun, NamesAllocationsThatOutweighTheKernels) {
  const json finding = explained_run("allocates-and-waits", 0).at("findings").at(0);
  EXPECT_THAT(finding.value("message", ""), HasSubstr("19 buffers are allocated and freed again"));
  EXPECT_EQ(finding.at("other").at("line"), finding.at("line").get<int>() - 1);
}

}  // namespace
}  // namespace warpfit
