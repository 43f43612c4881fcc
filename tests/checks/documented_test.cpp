#include "helpers/command.hpp"

namespace warpfit {
namespace {

// The program fails where the runtime's shim does not answer as documented.
json documented(const std::string& name, int exit_code, Words words = {}) {
  words.insert(words.begin(), {"check", "tests/checks/programs/documented.cu"});
  words.insert(words.end(), {"--", name});
  const json report = warpfit_json(words, exit_code);
  EXPECT_EQ(report.at("program").at("exit_code"), 0);
  return report;
}

TEST(Documented, CallsAnswerAsTheManualSays) {
  EXPECT_EQ(documented("plain", 0).at("problems"), json::array());
}

TEST(Documented, ACaptureThatAGpuWouldRefuseIsNotClean) {
  EXPECT_THAT(documented("spoiled_captures", 3).at("problems").dump(),
              testing::AllOf(HasSubstr("cudaErrorStreamCaptureUnjoined"), HasSubstr("launches never ran")));
  EXPECT_THAT(documented("graph_keeps_memory", 3).at("problems").dump(),
              HasSubstr("while it holds its memory"));
}

TEST(Documented, AGraphsMemoryLivesFromEachAllocationToItsFree) {
  EXPECT_EQ(documented("graph_memory", 0).at("problems"), json::array());
  EXPECT_THAT(documented("stale", 1).at("launches").dump(), HasSubstr("uninitialized-read"));
  EXPECT_THAT(documented("freed", 1).at("launches").dump(), HasSubstr("was freed"));
  EXPECT_THAT(documented("wrong_graph_frees", 3).at("problems").dump(),
              testing::AllOf(HasSubstr("that no graph allocates"), HasSubstr("already free")));
}

TEST(Documented, TheLibrarysGraphsOwnTheirTemporaryMemory) {
  const Folder folder;
  const std::string program = folder.write("graph.cu", R"(#include <cassert>
    #include <warpfit/ragged/reduce.cuh>
    struct Add { __device__ int operator()(int a, int b) const { return a + b; } };
    int main() {
      int* data;
      cudaMallocManaged(&data, 4 * 30003);
      for (int i = 0; i < 30003; ++i) data[i] = i == 0 ? 0 : i == 1 ? 30000 : 1;
      cudaStream_t stream;
      cudaGraph_t graph;
      cudaGraphExec_t instance;
      cudaStreamCreate(&stream);
      cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
      warpfit::reduce(warpfit::ragged{data, 1, 30000}, data + 3, data + 2, Add(), 0, stream);
      bool is_released = false;
      cudaUserObject_t witness;
      cudaStreamEndCapture(stream, &graph);
      cudaUserObjectCreate(&witness, &is_released, [](void* flag) { *static_cast<bool*>(flag) = true; }, 1,
                           cudaUserObjectNoDestructorSync);
      cudaGraphRetainUserObject(graph, witness, 1, cudaGraphUserObjectMove);
      cudaGraphInstantiate(&instance, graph);
      cudaGraphDestroy(graph);
      cudaGraphLaunch(instance, stream);
      cudaStreamSynchronize(stream);
      assert(data[2] == 30000 && !is_released);
      cudaGraphExecDestroy(instance);
      assert(is_released);
    })");
  EXPECT_EQ(warpfit_json({"check", program, "-I", "include", "--extended-lambda"}).at("problems"),
            json::array());
}

TEST(Documented, NvmlDescribesTheChosenCard) {
  const Folder folder;
  const std::string program = folder.write("nvml.cu", R"(#include <cstdio>
    extern "C" int nvmlInit_v2();
    extern "C" int nvmlDeviceGetHandleByIndex_v2(unsigned, void**);
    extern "C" int nvmlDeviceGetName(void*, char*, unsigned);
    extern "C" int nvmlDeviceGetClockInfo(void*, int, unsigned*);
    __global__ void k() {}
    int main() {
      void* card;
      char name[96];
      unsigned clock;
      if (nvmlDeviceGetHandleByIndex_v2(0, &card) != 1 || nvmlInit_v2() || nvmlDeviceGetHandleByIndex_v2(1, &card) != 2 ||
          nvmlDeviceGetHandleByIndex_v2(0, &card) || nvmlDeviceGetName(card, name, 8) != 7 ||
          nvmlDeviceGetName(card, name, 96) || nvmlDeviceGetClockInfo(card, 1, &clock)) return 1;
      std::printf("%s at %u\n", name, clock);
      k<<<1, 32>>>();
    })");
  const Finished finished = warpfit({"check", program, "--device", "t4", "-lnvidia-ml"});
  EXPECT_EQ(finished.exit_code, 0) << finished.errors;
  EXPECT_THAT(finished.output, HasSubstr("Tesla T4 at 1590"));
}

TEST(Documented, TheDriverApiRunsWhatNvrtcCompiles) {
  if (!toolkit_has("nvrtc.h")) GTEST_SKIP() << "the toolkit has no NVRTC";
  const auto check = [](const char* threads, int exit_code) {
    return warpfit_json({"check", "tests/checks/programs/driver.cu", "-lcuda", "-lnvrtc", "--", threads},
                        exit_code);
  };
  EXPECT_EQ(check("64", 0).at("launches").size(), 3U);
  const json launch = check("65", 1).at("launches").at(0);
  EXPECT_EQ(launch.at("file"), "tests/checks/programs/driver.cu");
  EXPECT_EQ(launch.at("findings").at(0).at("id"), "out-of-bounds");
  EXPECT_EQ(launch.at("findings").at(0).at("line"), 3);
  EXPECT_THAT(check("512", 1).at("launches").dump(), HasSubstr("its registers are unknown"));
}

TEST(Documented, WhatNvJitLinkLinksRunsOnADriverThatTheProgramOpens) {
  if (!toolkit_has("nvJitLink.h")) GTEST_SKIP() << "the toolkit has no nvJitLink";
  const auto findings = [](const char* threads, int exit_code) {
    const std::string device_runtime = toolkit().bin.parent_path() / "lib64/libcudadevrt.a";
    const json report =
        warpfit_json({"check", "tests/checks/programs/linked.cu", "--", threads, device_runtime}, exit_code);
    return report.at("launches").at(0).at("findings");
  };
  EXPECT_EQ(findings("32", 0), json::array());
  const json finding = findings("33", 1).at(0);
  EXPECT_THAT(finding.at("file").get<std::string>(), testing::EndsWith("put.cu"));
  EXPECT_EQ(finding.at("line"), 2);
}

TEST(Documented, TheDriverApiHasArraysAndTextures) {
  EXPECT_EQ(
      warpfit_json({"check", "tests/checks/programs/driver_textures.cu", "-lcuda"}).at("launches").size(),
      3U);
}

TEST(Documented, APerThreadDefaultStreamCanBeCaptured) {
  EXPECT_EQ(documented("null_stream_captured", 0, {"--default-stream=per-thread"}).at("launches").size(), 1U);
}

TEST(Documented, AKernelsFailureReachesCallbacksAndOutlivesAReset) {
  EXPECT_THAT(documented("after_failure", 3).at("launches").dump(), HasSubstr("assertion"));
}

TEST(Documented, ALaunchOnAStreamThatCannotTakeItIsInvalid) {
  const json launches = documented("wrong_streams", 1).at("launches");
  EXPECT_THAT(launches.at(0).at("findings").dump(), HasSubstr("its stream was destroyed"));
  EXPECT_THAT(launches.at(1).at("findings").dump(), HasSubstr("the default stream cannot be used"));
}

TEST(Documented, ACooperativeLaunchNeedsPascal) {
  EXPECT_THAT(documented("cooperative", 1, {"--device", "gtx970"}).dump(),
              HasSubstr("has no cooperative launches"));
}

TEST(Documented, ACopysWarningDoesNotHideItsErrorAndAnOverlapIsARace) {
  const json report = documented("faulty_copies", 1);
  Words ids;
  for (const json& finding : report.at("findings")) ids.push_back(finding.at("id"));
  EXPECT_THAT(ids, testing::ElementsAre("unwritten-output", "out-of-bounds", "race"));
}

TEST(Documented, TheHeapOfKernelsHasItsLimit) {
  EXPECT_THAT(documented("heap", 3).at("problems").dump(), HasSubstr("raise cudaLimitMallocHeapSize"));
  documented("larger_heap", 0);
}

}  // namespace
}  // namespace warpfit
