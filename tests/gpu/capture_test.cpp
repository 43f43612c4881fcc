#include "helpers/on_gpu.hpp"

namespace warpfit {
namespace {

class Habits : public OnGpu {
 protected:
  // The program checks its own results, so its exit code shows that capturing changed none.
  static json tune(const std::string& habit, int exit_code = 0, Words launcher = {}) {
    launcher.insert(launcher.begin(), {"tune", "--"});
    launcher.insert(launcher.end(), {program("habits"), habit});
    const json report = warpfit_json(launcher, exit_code);
    EXPECT_EQ(report["program"]["exit_code"], 0);
    return report.at("launches");
  }

  static void expect_larger_grid(const json& launch) {
    EXPECT_GT(launch.at("best")["grid"][0], launch["grid"][0]);
  }
};

class Memory : public Habits, public testing::WithParamInterface<const char*> {};

TEST_P(Memory, IsCapturedAndTuned) {
  const json launches = tune(GetParam());
  ASSERT_EQ(launches.size(), 1);
  expect_larger_grid(launches[0]);
}

INSTANTIATE_TEST_SUITE_P(Kinds, Memory,
                         testing::Values("plain", "managed", "pinned", "stream_ordered", "variables",
                                         "nested_pointers", "deep_stack"),
                         [](const auto& info) { return info.param; });

TEST_F(Habits, ThreadsAndStreamsAreGroupedByShape) {
  const json report = warpfit_json({"tune", "--", program("habits"), "threads"}, 3);
  const json& launches = report.at("launches");
  ASSERT_EQ(launches.size(), 3);
  for (const json& launch : launches) {
    EXPECT_EQ(launch["count"], 5);
    expect_larger_grid(launch);
  }
  const json& site = report.at("sites").at(0);
  EXPECT_EQ(site.at("launches"), 15);
  EXPECT_EQ(site.at("launches_verified"), 3);
  EXPECT_EQ(site.at("verified"), "partial");
  EXPECT_GE(launches[0]["total_microseconds"], launches[1]["total_microseconds"]);
  EXPECT_GE(launches[1]["total_microseconds"], launches[2]["total_microseconds"]);
}

TEST_F(Habits, RanksOfMpirunAreCountedTogether) {
  if (!find_program("mpirun")) GTEST_SKIP() << "needs mpirun";
  const json launches = tune("plain", 0, {"mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3"});
  EXPECT_EQ(launches.at(0)["count"], 3);
  expect_larger_grid(launches[0]);
}

TEST_F(Habits, RanksOfTorchrunAreCountedTogether) {
  if (!find_program("torchrun")) GTEST_SKIP() << "needs torchrun";
  const json launches = tune("plain", 0, {"torchrun", "--nproc-per-node=2", "--no-python"});
  EXPECT_EQ(launches.at(0)["count"], 2);
  expect_larger_grid(launches[0]);
}

TEST_F(Habits, TexturesAreReplayed) {
  for (const char* habit : {"textured", "array_textured"}) expect_larger_grid(tune(habit).at(0));
}

TEST_F(Habits, TheTexelsOfAnArrayArePerturbed) {
  const json launch = tune("flat_texture").at(0);
  EXPECT_EQ(launch.at("best")["block"], launch["block"]);
  EXPECT_THAT(launch["rejected"].dump(), HasSubstr("different results"));
}

TEST_F(Habits, ALaunchInAGraphIsTuned) {
  const json launch = tune("graph", 3).at(0);
  expect_larger_grid(launch);
  EXPECT_EQ(launch["count"], 3);
}

TEST_F(Habits, ACooperativeGridStaysResident) {
  const json launch = tune("cooperative").at(0);
  expect_larger_grid(launch);
  EXPECT_LE(launch["best"]["waves"], 1.0);
  EXPECT_THAT(launch["rejected"].dump(), testing::Not(HasSubstr("refused")));
}

TEST_F(Habits, AGridStaysInWholeClusters) {
  if (device()->architecture.capability < 90) GTEST_SKIP() << "needs clusters";
  const json launch = tune("clustered").at(0);
  expect_larger_grid(launch);
  for (const json& shape : launch["tried"]) EXPECT_EQ(shape["grid"][0].get<int>() % 7, 0);
}

TEST_F(Habits, LaunchBoundsAreHonoured) {
  const json launch = tune("launch_bounds").at(0);
  expect_larger_grid(launch);
  EXPECT_THAT(launch["rejected"], testing::IsEmpty());
  for (const json& shape : launch["tried"]) EXPECT_LE(shape["block"][0], 96);
}

TEST_F(Habits, LaunchesOutliveTheProgramsCrash) {
  const json report = warpfit_json({"tune", "--", program("habits"), "aborts"}, 3);
  EXPECT_NE(report["program"]["exit_code"], 0);
  expect_larger_grid(report["launches"].at(0));
}

TEST_F(Habits, ASavedCaptureIsTunedAfterAMove) {
  const Folder folder;
  const Finished saved =
      warpfit({"capture", "-o", folder.path("first"), "--", program("habits"), "nested_pointers"});
  ASSERT_EQ(saved.exit_code, 0) << saved.errors;
  EXPECT_THAT(saved.output, HasSubstr("results are right"));
  fs::rename(folder.path("first"), folder.path("second"));
  expect_larger_grid(warpfit_json({"tune", folder.path("second")})["launches"].at(0));
  EXPECT_EQ(warpfit({"capture", "-o", folder.path("second"), "--", program("habits"), "plain"}).exit_code, 2);
}

}  // namespace
}  // namespace warpfit
