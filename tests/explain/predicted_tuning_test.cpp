#include "helpers/command.hpp"

namespace warpfit {
namespace {

// The traps that `tune` meets on a GPU, at a size for the CPU.
Words on_traps(Words words, const std::string& trap) {
  words.insert(words.end(),
               {"--no-gpu", "tests/programs/traps.cu", "-std=c++20", "-DITEMS=160000", "--", trap});
  return words;
}

json tuned(const std::string& trap, int exit_code = 0) {
  return warpfit_json(on_traps({"tune"}, trap), exit_code).at("launches").at(0);
}

// The program itself judges the pick, on data that hides nothing.
json tuned_and_used(const std::string& trap) {
  json launch = tuned(trap);
  const json& best = launch.at("best");
  EXPECT_EQ(best.at("basis"), "predicted");
  Words words = on_traps({"check"}, trap);
  words.insert(words.end(), {best["grid"][0].dump(), best["block"][0].dump(), best["shared_bytes"].dump()});
  const Finished used = warpfit(words);
  EXPECT_EQ(used.exit_code, 0) << best["launch"] << used.output << used.errors;
  return launch;
}

TEST(PredictedTuning, TellsNamesakesApartAndSaysWhyAShortLoopGains) {
  const Folder folder;
  const std::string program = folder.write("app.cu", R"(
    struct DoublesEachValueOfTheArray {};
    struct TriplesEachValueOfTheArray {};
    template <class Tag>
    __global__ void for_all(float* values, float factor) {
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 100000; i += gridDim.x * blockDim.x) values[i] *= factor;
    }
    int main() {
      float* values;
      cudaMalloc(&values, 400000);
      cudaMemset(values, 1, 400000);
      for_all<DoublesEachValueOfTheArray><<<98, 256>>>(values, 2);
      for_all<TriplesEachValueOfTheArray><<<98, 256>>>(values, 3);
    })");
  EXPECT_THAT(warpfit({"tune", "--no-gpu", program}).output,
              testing::AllOf(HasSubstr("\nfor_all<Doubles"), HasSubstr("\nfor_all<Triples"),
                             HasSubstr("[underfilled]")));
}

class PredictedTraps : public testing::TestWithParam<const char*> {};

TEST_P(PredictedTraps, GetAFasterLaunchThatIsRight) {
  const json launch = tuned_and_used(GetParam());
  EXPECT_GT(launch.at("best").at("speedup"), 1.5);
  EXPECT_FALSE(launch.at("best").at("why").empty());
  EXPECT_FALSE(launch.at("rejected").empty());
}

INSTANTIATE_TEST_SUITE_P(Tune, PredictedTraps,
                         testing::Values("answer_already_there", "zero_input", "halving", "no_guard",
                                         "small_tile", "growing"),
                         [](const auto& info) { return info.param; });

TEST(PredictedTuning, SaysWhyAndClaimsNoRuleThatItHasNotSeen) {
  const json launch = tuned("zero_input");
  EXPECT_EQ(launch.at("best").at("why").size(), 1U);
  EXPECT_EQ(launch.at("best").at("why").at(0).at("id"), "partial-warp");
  EXPECT_THAT(launch.at("notes").dump(), testing::Not(HasSubstr("works only")));
  EXPECT_EQ(launch.at("file"), "tests/programs/traps.cu");
}

TEST(PredictedTuning, KeepsAMaximumToPowersOfTwo) {
  const unsigned threads = tuned("maximum").at("best").at("block").at(0);
  EXPECT_TRUE(std::has_single_bit(threads)) << threads;
}

TEST(PredictedTuning, KeepsALaunchWhoseResultsAreByBlock) {
  const json launch = tuned_and_used("partials");
  EXPECT_EQ(launch.at("best").at("grid"), launch.at("grid"));
  EXPECT_EQ(launch.at("best").at("speedup"), 1);
}

// Another argument would make it hang above 128 threads, which no run on this one shows.
TEST(PredictedTuning, KeepsABlockThatItsKernelTests) {
  const json launch = tuned("crashing");
  EXPECT_EQ(launch.at("best").at("block"), launch.at("block"));
}

TEST(PredictedTuning, LeavesAFaultyLaunchAlone) {
  EXPECT_EQ(tuned("refused", 1).at("findings").at(0).at("id"), "invalid-launch");
  const json launch = tuned("overrun", 1);
  EXPECT_EQ(launch.at("findings").at(0).at("id"), "out-of-bounds");
  EXPECT_FALSE(launch.contains("best"));
}

// Warps run one after the other on the CPU, so the missing barrier leaves the results as they were.
TEST(PredictedTuning, RejectsARaceThatTheResultsHide) {
  const Folder folder;
  const std::string file = folder.write("k.cuh", R"(
__global__ void offset(const float* in, float* out, int n) {
  __shared__ float first;
  if (threadIdx.x == 0) first = in[0];
  __syncwarp();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] - first;
})");
  const json launch = warpfit_json({"tune", "--no-gpu", file, "--let", "n=200000", "--launch",
                                    "offset<<<n / 8, 8>>>(random<float>(n), output<float>(n), n)"})
                          .at("launches")
                          .at(0);
  EXPECT_EQ(launch.at("best").at("block").at(0), 32);
  EXPECT_THAT(launch.at("rejected").dump(), HasSubstr("[race]"));
}

TEST(PredictedTuning, ChangesAnArgumentThatTheSourceTiesToTheBlock) {
  const Folder folder;
  const std::string program = folder.write("app.cu", R"(
    __global__ void twice(float* rows, int width) {
      for (int i = threadIdx.x; i < 8000; i += width) rows[blockIdx.x * 8000 + i] *= 2;
    }
    int main() {
      const int threads = 32;
      float* rows;
      cudaMalloc(&rows, 20 * 32000);
      cudaMemset(rows, 1, 20 * 32000);
      twice<<<20, threads>>>(rows, threads);
    })");
  const json best = warpfit_json({"tune", "--no-gpu", program}).at("launches").at(0).at("best");
  EXPECT_EQ(best.at("block_argument"), 2);
  EXPECT_EQ(best.at("constants"), "threads=" + best.at("block")[0].dump());
}

TEST(PredictedTuning, VariesAConstant) {
  const char* const file = "tests/programs/tiled_sum.cuh";
  const json report =
      warpfit_json({"tune", "--no-gpu", file, "--vary", "TILE=128,384", "--let", "n=40000", "--launch",
                    "sum<<<(n+TILE-1)/TILE, TILE>>>(random<int>(n), zeros<int>(1), n)"});
  EXPECT_EQ(report.at("launches").at(0).at("best").at("constants"), "TILE=128");
  EXPECT_THAT(report.at("variants").at(1).value("reason", ""), HasSubstr("different results"));
}

}  // namespace
}  // namespace warpfit
