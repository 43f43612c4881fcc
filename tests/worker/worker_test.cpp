// The real replay worker, on the GPU and over the driver shim.
#include <bit>
#include <numeric>

#include "build/nvcc.hpp"
#include "helpers/on_gpu.hpp"
#include "support/environment.hpp"
#include "trace/capture.hpp"
#include "trace/request.hpp"

namespace warpfit {
namespace {

template <class T>
Argument argument_of(T value) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof value>>(value);
  return {bytes.begin(), bytes.end()};
}

class ReplayWorker : public testing::TestWithParam<bool> {
 protected:
  static constexpr int count = 1024;
  static constexpr std::uint64_t bytes = count * sizeof(float);
  static constexpr std::uint64_t input = 0x6000'0000'0000;
  static constexpr std::uint64_t output = input + bytes;
  enum SpanIndex : std::uint8_t { input_span, output_span, guard_span };

  void SetUp() override {
    create_capture_directory(folder_.path());
    fs::create_directory(log_directory(folder_.path()));
    if (!GetParam()) use_driver_shim();
    gpu_ = Gpu::find();
    if (!gpu_ && GetParam()) GTEST_SKIP() << "needs a GPU";

    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 1.0F);
    write_file(blob_path(folder_.path(), "ramp"), {reinterpret_cast<const char*>(values.data()), bytes});
    write_file(blob_path(folder_.path(), "zeros"), std::string(bytes, 0));
    run_nvcc({"-ptx", "tests/worker/kernel.cu", "-o", blob_path(folder_.path(), "code")});
    code_ = {"_Z5twicePKfPfi",
             {"code",
              {argument_of(input), argument_of(output), argument_of(count)},
              {{.address = input, .bytes = bytes, .before = {"ramp"}},
               {.address = output, .bytes = bytes, .before = {"zeros"}, .after = {"zeros"}}}}};
    replayer_ = gpu_.value().open({folder_.path(), code_, code_, {{32, 1, 1}, {32, 1, 1}}});
  }

  void TearDown() override {
    if (GetParam()) return;
    setenv("LD_LIBRARY_PATH", library_path_.c_str(), 1);
    unsetenv(trace_directory_variable);
  }

  std::vector<Difference> compare(std::uint32_t blocks, std::uint32_t threads) const {
    return replayer_->compare({{{blocks, 1, 1}, {threads, 1, 1}}}, as_captured(code_), as_captured(code_));
  }

  std::optional<Failure> failure_of(std::uint32_t threads) const {
    try {
      compare(1, threads);
    } catch (const LaunchFailure& failure) {
      return failure.kind();
    }
    return std::nullopt;
  }

  TempDirectory folder_;
  std::optional<Gpu> gpu_;
  Code code_;
  std::unique_ptr<Replayer> replayer_;

 private:
  void use_driver_shim() const {
    write_trace_request(folder_.path(), {.takes_snapshots = false, .device = find_device("H100")});
    setenv(trace_directory_variable, folder_.path().c_str(), 1);
    setenv("LD_LIBRARY_PATH", installed_file("lib/test-driver").c_str(), 1);
  }

  std::string library_path_ = environment("LD_LIBRARY_PATH");
};

TEST_P(ReplayWorker, TellsHowEachShapesResultDiffers) {
  const std::vector<Difference> same = compare(8, 128);
  EXPECT_EQ(same.at(output_span).changed, count);
  EXPECT_EQ(same.at(input_span).changed + same.at(output_span).differing + same.at(guard_span).changed, 0);

  EXPECT_EQ(compare(7, 128).at(output_span).unwritten, 128);

  const std::vector<Difference> overrun = compare(5, 256);
  EXPECT_EQ(overrun.at(output_span).differing, 0);
  EXPECT_EQ(overrun.at(guard_span).first_changed, 0);
}

TEST_P(ReplayWorker, OutlivesARefusedLaunchAndACrash) {
  EXPECT_EQ(failure_of(2048), Failure::refused);
  EXPECT_EQ(failure_of(512), Failure::crashed);
  const Baseline baseline = replayer_->baseline();
  EXPECT_EQ(baseline.census.at(output_span).floats, count);
  EXPECT_THAT(baseline.unlike_buffers, testing::ElementsAre(1));
}

TEST_P(ReplayWorker, TimesEachCandidateInEachRound) {
  const std::vector<Candidate> candidates{{{{8, 1, 1}, {128, 1, 1}}}, {{{16, 1, 1}, {64, 1, 1}}}};
  const auto three = testing::SizeIs(3);
  EXPECT_THAT(replayer_->time(candidates, 3, Cache::warm), testing::ElementsAre(three, three));
}

INSTANTIATE_TEST_SUITE_P(Driver, ReplayWorker, testing::Bool(),
                         [](const auto& test) { return test.param ? "OnGpu" : "OverTheShim"; });

}  // namespace
}  // namespace warpfit
