#include "helpers/command.hpp"

namespace warpfit {
namespace {

Words ids_in(const json& report) {
  Words ids;
  for (const json& finding : report.at("findings")) ids.push_back(finding.at("id"));
  for (const json& launch : report.at("launches")) {
    for (const json& finding : launch.at("findings")) ids.push_back(finding.at("id"));
  }
  return ids;
}

using testing::ElementsAre;

TEST(SeveralGpus, HaveTheirOwnMemoryVariablesAndDefaultStreams) {
  const Folder folder;
  const std::string program = folder.write("app.cu", R"(#include <cassert>
    #include <string>
    __device__ int calls;
    __global__ void add(int* x) { *x += ++calls; }
    int main(int, char** words) {
      const std::string lacks = words[1];
      int *x, seen;
      cudaSetDevice(1), cudaMalloc(&x, 4), cudaMemset(x, 0, 4);
      add<<<1, 1>>>(x);
      if (lacks != "wait") cudaDeviceSynchronize();
      cudaSetDevice(0);
      if (lacks != "peer") cudaDeviceEnablePeerAccess(1, 0);
      add<<<1, 1>>>(x);
      cudaMemcpy(&seen, x, 4, cudaMemcpyDeviceToHost);
      assert(seen == 2);
    })");
  const auto ids = [&](const char* lacks, int exit_code) {
    return ids_in(warpfit_json({"check", "--gpus", "2", program, "--", lacks}, exit_code));
  };
  EXPECT_THAT(ids("nothing", 0), ElementsAre());
  EXPECT_THAT(ids("peer", 1), ElementsAre("out-of-bounds"));
  EXPECT_THAT(ids("wait", 1), testing::Each("stream-race"));
}

TEST(DefaultStream, OrdersOtherStreamsUnlessItIsPerThread) {
  const Folder folder;
  const std::string program = folder.write("app.cu", R"(__global__ void set(int* x) { *x = 1; }
    int main() {
      int* x;
      cudaStream_t stream;
      cudaMalloc(&x, 4), cudaStreamCreate(&stream);
      set<<<1, 1>>>(x);
      set<<<1, 1, 0, stream>>>(x);
    })");
  warpfit_json({"check", program});
  EXPECT_THAT(ids_in(warpfit_json({"check", program, "--default-stream=per-thread"}, 1)),
              ElementsAre("stream-race"));
}

TEST(Architecture, WithASuffixSelectsItsOwnCode) {
  const Folder folder;
  const std::string program = folder.write("app.cu", R"(__global__ void set(int* x) {
    #ifdef __CUDA_ARCH_FEAT_SM90_ALL
      x[1] = 1;
    #endif
    }
    int main() { int* x; cudaMalloc(&x, 4); set<<<1, 1>>>(x); })");
  EXPECT_THAT(ids_in(warpfit_json({"check", program, "-arch=sm_90a", "--device", "a100"}, 1)),
              ElementsAre("out-of-bounds"));
}

TEST(PtxTarget, TakesALaunchLineAndIsBlamedByItsOwnLines) {
  const Folder folder;
  const std::string file = folder.write("put.ptx", R"(.version 8.0
    .target sm_80
    .address_size 64
    .visible .entry _Z3putPffm(.param .u64 p, .param .f32 value, .param .u64 index) {
      .reg .b64 a, i; .reg .f32 v; .reg .pred wrong;
      ld.param.u64 a, [p]; ld.param.f32 v, [value]; ld.param.u64 i, [index];
      setp.ne.f32 wrong, v, 2.0; @wrong trap;
      mad.lo.u64 a, i, 4, a;  // no guard
      st.global.f32 [a], v;
    })");
  const Words check{"check", file, "--launch", "put<<<1, 1>>>(output<float>(8), 2, n)", "--let", "n=7,8"};
  const json report = warpfit_json(check, 1);
  EXPECT_EQ(report.at("first_failing"), "n=8");
  EXPECT_EQ(report.at("problems"), json::array());
  const json& finding = report.at("launches").at(1).at("findings").at(0);
  EXPECT_EQ(finding.at("file"), file);
  EXPECT_EQ(finding.at("line"), 9);
  EXPECT_THAT(warpfit({"check", file, "--launch", "pot<<<1, 1>>>()"}).errors,
              HasSubstr("one of these: _Z3putPffm"));
  EXPECT_THAT(warpfit({"check", file}).errors, HasSubstr("Say how to launch"));
}

TEST(Cuda12, HasItsOwnFormsOfSomeCalls) {
  const char* const home = std::getenv("WARPFIT_TEST_CUDA12");
  if (home == nullptr) GTEST_SKIP() << "set WARPFIT_TEST_CUDA12 to the directory of such a toolkit";
  const Finished finished = run_quietly(
      {{installed_file("bin/warpfit").string(), "check", "tests/checks/programs/cuda12.cu"},
       {{"PATH", std::string(home) + "/bin:" + std::getenv("PATH")}, {"WARPFIT_CACHE", test_cache()}}});
  EXPECT_THAT(
      finished.output,
      testing::AllOf(HasSubstr("in set<<<1, 33>>> at tests/checks/programs/cuda12.cu:"),
                     testing::Not(HasSubstr("cuda12.cu:4\n")), testing::EndsWith("1 error, 0 warnings.\n")))
      << finished.errors;
}

TEST(BuildCache, SeesAHeaderThatNewlyShadowsAnother) {
  const Folder folder;
  const std::string program = folder.write("app.cu", R"(#include "sizes/size.h"
    __global__ void set(int* x) { x[threadIdx.x] = 1; }
    int main() { int* x; cudaMalloc(&x, 4 * N); set<<<1, 64>>>(x); })");
  const Words check{"check", program, "-I", folder.path("first"), "-I", folder.path("second")};
  folder.write("first/other.h", "");
  folder.write("second/sizes/size.h", "#define N 64");
  warpfit_json(check, 0);
  folder.write("first/sizes/size.h", "#define N 32");
  warpfit_json(check, 1);
  folder.write("sizes/size.h", "#define N 64");
  warpfit_json(check, 0);
}

TEST(EndlessLaunch, KeepsItsFindingsAndIsNotBlamedOnTheProgram) {
  const Folder folder;
  const std::string program = folder.write("app.cu", R"(__global__ void spin(volatile unsigned* x, int at) {
      for (x[at] = 1; (x[0] += 2) != 1;) continue;
    }
    int main() { unsigned* x; cudaMalloc(&x, 8), cudaMemset(x, 0, 8); spin<<<1, 1>>>(x, 2); })");
  EXPECT_THAT(ids_in(warpfit_json({"check", program}, 1)), ElementsAre("out-of-bounds"));
  const json report = warpfit_json(
      {"check", program, "--keep-going", "--timeout", "4", "--sarif", folder.path("log.sarif")}, 1);
  EXPECT_THAT(ids_in(report), ElementsAre("out-of-bounds"));
  EXPECT_EQ(report.at("program").at("exit_code"), 0);
  EXPECT_EQ(report.at("launches").at(0).at("skipped"), "warpfit was stopped while it ran");
  const json invocation =
      json::parse(read_file(folder.path("log.sarif"))).at("runs").at(0).at("invocations").at(0);
  EXPECT_EQ(invocation.at("executionSuccessful"), true);
  EXPECT_THAT(invocation.at("toolExecutionNotifications").dump(), HasSubstr("--timeout"));
}

}  // namespace
}  // namespace warpfit
