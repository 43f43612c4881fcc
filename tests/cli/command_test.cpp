#include "helpers/command.hpp"

namespace warpfit {
namespace {

constexpr const char* example = "examples/strided_copy/before.cu";

TEST(OccupancyCommand, AnswersFromNumbers) {
  const json answer =
      warpfit_json({"occupancy", "--device", "GTX 970", "--registers", "40", "--block", "256"});
  EXPECT_EQ(answer["schema"], 1);
  EXPECT_EQ(answer["blocks_per_sm"], 6);
  EXPECT_EQ(answer["limiter"], "registers");
  EXPECT_EQ(answer["next_step"]["registers_to_shed"], 8);
  EXPECT_EQ(warpfit_json({"occupancy", "--block", "2048"})["blocks_per_sm"], 0);
  EXPECT_EQ(warpfit_json({"occupancy", "--block", "32", "--shared", "100000"})["blocks_per_sm"], 2);
}

TEST(OccupancyCommand, ReadsAFileAsPeopleSaveIt) {
  const Folder folder;
  const std::string file = folder.write(
      "noyau é.cu",
      "\xEF\xBB\xBF// größe\r\n__global__ void __launch_bounds__(128) k(float* p) {\r\n"
      "  __shared__ float t[1000];\r\n  t[threadIdx.x] = *p;\r\n  __syncthreads();\r\n  *p = t[5];\r\n}\r\n");
  const json answer = warpfit_json({"occupancy", file, "--block", "128"});
  EXPECT_EQ(answer["kernel"], "k(float*)");
  EXPECT_EQ(answer["static_shared_bytes"], 4000);
  EXPECT_EQ(answer["largest_block"], 128);
  EXPECT_EQ(answer["blocks_per_sm"], 16);
}

TEST(OccupancyCommand, TakesNamesAndNumbersAsPeopleWriteThem) {
  for (const char* name : {"RTX 4090", "NVIDIA GeForce RTX 4090", "8.9", "SM_89"})
    EXPECT_EQ(
        warpfit_json({"occupancy", "--device", name, "--block", "1_024", "--shared", "1e3"})["blocks_per_sm"],
        1);
}

TEST(Help, GivesAnExampleOfEachCommand) {
  for (const std::string name :
       {"tune", "check", "explain", "capture", "occupancy", "calibrate", "devices", "completion"})
    EXPECT_THAT(warpfit({name, "--help"}).output,
                testing::ContainsRegex("Examples?:.*warpfit " + name + " "));
  EXPECT_THAT(warpfit({"--version"}).output, testing::MatchesRegex("warpfit [0-9.]+\n"));
}

TEST(Completion, OffersCommandsOptionsAndDevicesInBash) {
  const Folder folder;
  const std::string script = folder.write("completion", warpfit({"completion", "bash"}).output);
  const auto offers = [&](Words words) {
    words.insert(
        words.begin(),
        {"bash", "-c",
         R"(source "$0"; COMP_WORDS=(warpfit "$@"); COMP_CWORD=$#; _warpfit; echo "${COMPREPLY[*]}")",
         script});
    return run_quietly({words}).output;
  };
  EXPECT_EQ(offers({"ch"}), "check\n");
  EXPECT_EQ(offers({"check", "a.cu", "--ot"}), "--other-blocks\n");
  EXPECT_EQ(offers({"tune", "--device", "rtx409"}), "rtx4090\n");
  EXPECT_EQ(offers({"tune", "--json", "a"}), "\n");
}

TEST(DevicesCommand, ListsCardsAndCapabilities) {
  const std::string text = warpfit({"devices"}).output;
  for (const char* name : {"Tesla M2050", "GTX 970", "sm_20", "sm_120"}) EXPECT_THAT(text, HasSubstr(name));
  EXPECT_THAT(warpfit_json({"devices"})["devices"].dump(), HasSubstr("h100"));
}

TEST(TuneCommand, NeedsAGpuOnlyForAProcess) {
  const Finished finished = warpfit({"tune", "--no-gpu", "--", "true"});
  EXPECT_EQ(finished.exit_code, 3);
  EXPECT_THAT(finished.errors, HasSubstr("source files"));
}

TEST(Command, BadInputNamesItsCause) {
  const Folder folder;
  const std::vector<std::pair<Words, std::string>> cases{
      {{"tune"}, "name a target"},
      {{"tune", "missing.cu"}, "missing.cu: no such file"},
      {{"tune", "LICENSE"}, "after two dashes"},
      {{"tune", "--no-gpu", "examples"}, "holds no capture"},
      {{"tune", "--jsno", "--", "true"}, "unknown option --jsno"},
      {{"tune", example, "--let", "n=1"}, "Add --launch"},
      {{"tune", example, "--vary", "NUMTHREADS"}, "NAME=VALUE"},
      {{"tune", example, "--device", "h1000"}, "h1000"},
      {{"occupancy", example, "--kernel", "stride_copy"}, "Did you mean strided_copy?"},
      {{"check", example, "--kernel", "copy_strided"}, "none of strided_copy"},
      {{"occupancy", "--device", "rtx4095"}, "Did you mean rtx4090?"},
      {{"occupancy", "--block", "0256"}, "leading zero"},
      {{"chek", example}, "Did you mean check?"},
      {{"check", example, "--top", "3"}, "option of tune"},
      {{"check", example, "--cmake-target", "app"}, "Add --compile-commands"},
      {{"check", folder.write("wide.cu", "\xff\xfei")}, "UTF-16"},
      {{"check", folder.write("k.cuh", "__global__ void k(long) {}"), "--let", "n=65536*65536", "--launch",
        "k<<<1, 1>>>(n)"},
       "out of range"},
      {{"occupancy", folder.write("bad.cu", "__global__ void k() { oops(); }")},
       "identifier \"oops\" is undefined"},
  };
  for (const auto& [words, message] : cases) {
    const Finished finished = warpfit(words);
    EXPECT_EQ(finished.exit_code, 2) << message;
    EXPECT_THAT(finished.errors, HasSubstr(message));
  }
}

}  // namespace
}  // namespace warpfit
