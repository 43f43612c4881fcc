#include <regex>

#include "build/nvcc.hpp"
#include "helpers/command.hpp"

namespace warpfit {
namespace {

constexpr const char* kernels = "tests/checks/programs/kernels.cuh";
constexpr const char* scale_line = "scale<<<(n + 63) / 64, 64>>>(zeros<float>(n))";

std::string test_program(const std::string& name) { return "tests/checks/programs/" + name; }

TEST(Check, SaysWhoOverrunsWhatAndHowToFixIt) {
  const Finished finished = warpfit({"check", test_program("memory.cu"), "--", "no_guard", "faulty"});
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.output,
              HasSubstr("error: threads 90 to 127 write past the 90 floats of `p` [out-of-bounds]"));
  EXPECT_THAT(finished.output, HasSubstr("first in block 1, thread 26, at byte 360 of p"));
  EXPECT_THAT(finished.output, HasSubstr("fix: guard the index with `n`"));
}

TEST(Check, BlamesRoundingOnlyForLessThanABlockOfUnwrittenOutput) {
  const Folder folder;
  const std::string program = folder.write("short.cu", R"(#include <cstdlib>
    __global__ void fill(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
    int main(int, char** words) {
      int host[256], *p;
      cudaMalloc(&p, sizeof host);
      fill<<<2, 64>>>(p);
      cudaMemcpy(host, p, std::atoi(words[1]) * sizeof(int), cudaMemcpyDeviceToHost);
    })");
  EXPECT_THAT(warpfit({"check", program, "--", "191"}).output, HasSubstr("128 threads: round it up"));
  EXPECT_THAT(warpfit({"check", program, "--", "192"}).output, HasSubstr("copy only what was written"));
}

TEST(Check, LinksOpenMpWhereTheProgramCallsIt) {
  const Folder folder;
  const std::string program = folder.write("team.cu", R"(#include <omp.h>
    __global__ void idle() {}
    int main() { idle<<<omp_get_num_procs(), 1>>>(); })");
  EXPECT_EQ(warpfit({"check", program}).exit_code, 0);
}

TEST(Check, GivesTheLargestBlockThatTheRegistersAllow) {
  EXPECT_THAT(warpfit({"check", test_program("launches.cu"), "--", "registers", "faulty"}).output,
              HasSubstr("use at most 512 threads"));
}

TEST(Check, JudgesSharedMemoryByTheChosenDevice) {
  const Finished finished =
      warpfit({"check", "--device", "gtx970", test_program("launches.cu"), "--", "large_tile", "fixed"});
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.output, HasSubstr("49152 is the most on GeForce GTX 970"));
}

TEST(Check, RunsTheFeaturesOfOrdinaryPrograms) {
  const Finished finished = warpfit({"check", test_program("features.cu")});
  EXPECT_EQ(finished.exit_code, 0) << finished.errors;
  EXPECT_THAT(finished.output, testing::AllOf(HasSubstr("all right"), HasSubstr("0 errors, 0 warnings")));
}

TEST(Check, RunsCubAndThrustWithRightResultsAndNoFinding) {
  const Finished finished = warpfit({"check", test_program("libraries.cu")});
  EXPECT_EQ(finished.exit_code, 0) << finished.errors;
  EXPECT_THAT(finished.output,
              testing::AllOf(HasSubstr("stable_sort of 50021: right"), HasSubstr("0 errors, 0 warnings")));
}

TEST(Check, AnswersCallsAsAnH100Did) {
  const Finished finished = warpfit({"check", "--json", test_program("runtime_answers.cu")});
  EXPECT_EQ(finished.errors, read_file(test_program("runtime_answers.txt")));
  EXPECT_THAT(finished.output, HasSubstr("the assertion `value == 0` fails"));
}

// The program's own output goes to standard error.
void expect_answers(const std::string& name, const std::string& flag) {
  // cuBLAS prints a line of its own where warpfit has a finding.
  const std::regex complaint(" \\*\\* On entry to .*\n");
  EXPECT_EQ(warpfit({"check", "--json", flag, test_program(name + "_answers.cu")}).errors,
            std::regex_replace(read_file(test_program(name + "_answers.txt")), complaint, ""));
}

TEST(Check, RunsClustersAndTensorMapsAsAnH100Did) { expect_answers("hopper", "-arch=sm_90a"); }

TEST(Check, FiltersTexturesAsAnH100Did) { expect_answers("texture", "-w"); }

TEST(Check, AnswersLibraryCallsAsAnH100Did) {
  if (!toolkit_has("cublas.h")) GTEST_SKIP() << "the toolkit has no libraries";
  expect_answers("library", "-lcublas");
}

TEST(Check, SolvesAsAnH100Did) {
  if (!toolkit_has("cusparse.h")) GTEST_SKIP() << "the toolkit has no libraries";
  expect_answers("solver", "-w");
}

TEST(Check, MapsMemoryAsAnH100Did) { expect_answers("mapping", "-lcuda"); }

TEST(Check, RunsConditionalNodesAsAnH100Did) { expect_answers("graph", "-w"); }

TEST(Check, NamesTheFirstFailingSize) {
  const json report = warpfit_json({"check", kernels, "--launch", scale_line, "--let", "n=64,128,90,0"}, 1);
  EXPECT_EQ(report.at("first_failing"), "n=90");
  EXPECT_EQ(report.at("launches").at(3).at("findings").at(0).at("id"), "invalid-launch");
}

TEST(Check, SuppressesByIdAndPlace) {
  const auto exit_code = [](const std::string& rule) {
    return warpfit({"check", "--suppress", rule, test_program("memory.cu"), "--", "no_guard", "faulty"})
        .exit_code;
  };
  for (const char* rule : {"out-of-bounds", "out-of-bounds:memory.cu", "out-of-bounds:programs/memory.cu:6"})
    EXPECT_EQ(exit_code(rule), 0) << rule;
  for (const char* rule : {"race", "out-of-bounds:emory.cu", "out-of-bounds:memory.cu:7"})
    EXPECT_EQ(exit_code(rule), 1) << rule;
  for (const char* rule : {"overrun", "race:", "race:a.cu:0"}) EXPECT_EQ(exit_code(rule), 2) << rule;
}

TEST(Check, ASuppressedLineDoesNotHideTheOtherLinesOfItsRace) {
  const json findings =
      warpfit_json({"check", "--suppress", "race:cloth.cuh:26", "examples/constraints/before.cu"}, 1)
          .at("launches")
          .at(0)
          .at("findings");
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_GT(findings[0].at("line"), 26);
}

TEST(Check, LinesOfAHeaderThatRaceWithOneWriteAreOneFinding) {
  const Folder folder;
  folder.write("sum.cuh", R"(__device__ int sum(const int* p) {
      int total = p[1];
      return total + p[2];
    })");
  const std::string file = folder.write("fill.cuh", R"(#include "sum.cuh"
    __global__ void fill(int* p) {
      p[threadIdx.x] = 1;
      if (threadIdx.x == 0) p[0] = sum(p);
    })");
  const json report = warpfit_json({"check", file, "--launch", "fill<<<1, 32>>>(zeros<int>(32))"}, 1);
  const json& findings = report.at("launches").at(0).at("findings");
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_THAT(findings[0].at("message").get<std::string>(), HasSubstr("lines 2, 3 all race on it"));
  EXPECT_EQ(findings[0].at("other").at("line"), 3);
}

TEST(Check, SaysWhichOtherBlockSizesAreSafe) {
  const json report = warpfit_json(
      {"check", "--other-blocks", kernels, "--launch",
       "through_tile<<<12, 64>>>(random<float>(768), 768); per_block<<<2, 64>>>(zeros<int>(4))"});
  std::map<int, std::string> tile;
  for (const json& other : report.at("launches").at(0).at("other_blocks"))
    tile[other.at("block").at(0)] = other.value("id", "safe");
  EXPECT_EQ(tile.at(32), "safe");
  EXPECT_EQ(tile.at(128), "safe");
  EXPECT_EQ(tile.at(192), "out-of-bounds");
  EXPECT_EQ(report.at("launches").at(1).at("other_blocks").at(0).at("id"), "different-results");
}

TEST(Check, DoesNotCallASizeSafeWhoseLossTheDataHides) {
  const json report =
      warpfit_json({"check", "--other-blocks", kernels, "--launch",
                    "by_64<<<4, 64>>>(iota<int>(512), zeros<int>(1)); scale<<<2, 64>>>(zeros<float>(128))"});
  const json& unread = report.at("launches").at(0).at("other_blocks").at(0);
  EXPECT_EQ(unread.at("id"), "different-results");
  EXPECT_THAT(unread.at("reason").get<std::string>(), HasSubstr("input unread"));
  // Zeros stay zeros, so only other data can show that this one is safe.
  EXPECT_EQ(report.at("launches").at(1).at("other_blocks").at(0).at("safe"), true);
}

TEST(Check, RemembersSingleBytesOverALongLaunch) {
  const json report =
      warpfit_json({"check", kernels, "--launch", "late_clash<<<8192, 256>>>(zeros<char>(8192 * 256))"}, 1);
  const json& finding = report.at("launches").at(0).at("findings").at(0);
  EXPECT_EQ(finding.at("offset"), 7);
  EXPECT_THAT(finding.at("message").get<std::string>(), HasSubstr("thread 7 of block 0"));
}

TEST(Check, ASampleFindsTheEdgesAndIsNeverClean) {
  const auto sampled = [](const char* size, int exit_code) {
    return warpfit_json({"check", "--sample", "3", kernels, "--launch", scale_line, "--let", size}, exit_code)
        .at("launches")
        .at(0);
  };
  EXPECT_EQ(sampled("n=640001", 1).at("findings").at(0).at("block"), json({10000, 0, 0}));
  const json launch = sampled("n=640000", 3);
  EXPECT_EQ(launch.at("blocks_checked"), 3);
  EXPECT_THAT(launch.at("skipped").get<std::string>(), HasSubstr("3 of 10000 blocks"));
}

TEST(Check, WhatASampleLeftUnwrittenCausesNoError) {
  const Folder folder;
  const std::string program = folder.write("scatter.cu", R"(
    __global__ void number(int* places) { places[blockIdx.x] = blockIdx.x; }
    __global__ void scatter(const int* places, int* out) { out[places[threadIdx.x]] = threadIdx.x; }
    int main() {
      int *places, *out;
      cudaMalloc(&places, 256);
      cudaMalloc(&out, 256);
      number<<<64, 1>>>(places);
      scatter<<<1, 64>>>(places, out);
    })");
  EXPECT_EQ(warpfit({"check", program}).exit_code, 0);
  const Finished sampled = warpfit({"check", "--sample", "4", program});
  EXPECT_EQ(sampled.exit_code, 3);
  EXPECT_THAT(sampled.output, HasSubstr("may only follow from what was skipped"));
}

TEST(Check, StopsALongLaunchSoonAfterAFaultInItsLastBlock) {
  const json launch = warpfit_json({"check", kernels, "--launch",
                                    "per_block<<<1'000'000'000, 1024>>>(output<int>(999'999'999))",
                                    "--suppress", "uninitialized-read"},
                                   1)
                          .at("launches")
                          .at(0);
  EXPECT_EQ(launch.at("findings").at(0).at("block"), json({999'999'999, 0, 0}));
  EXPECT_LT(launch.at("blocks_checked"), 1'000'000);
}

TEST(Check, NamesWhatItCannotRunAndIsNotClean) {
  const auto output_of = [](const char* name) {
    const Finished finished = warpfit(
        {"check", "--max-instructions", "100000", test_program("uncovered.cu"), "--", name, "faulty"});
    EXPECT_EQ(finished.exit_code, 3) << finished.output << finished.errors;
    return finished.output;
  };
  EXPECT_THAT(output_of("instruction"),
              testing::ContainsRegex("cannot run `txq[a-z0-9.]*` at .*uncovered.cu:[0-9]+"));
  EXPECT_THAT(output_of("library"), HasSubstr("uses cufftXtExecDescriptor"));
  EXPECT_THAT(output_of("call"), HasSubstr("uses cudaIpcGetMemHandle"));
  EXPECT_THAT(output_of("long_loop"), HasSubstr("--max-instructions"));
  EXPECT_THAT(output_of("crash"), HasSubstr("exit code 134"));
  EXPECT_THAT(output_of("no_launch"), HasSubstr("launched no kernel"));
}

TEST(Check, GoesOnAfterWhatItSkipsAndDoubtsWhatDependsOnIt) {
  const auto findings_of = [](const char* twin, int exit_code) {
    const json report =
        warpfit_json({"check", test_program("uncovered.cu"), "--", "goes_on", twin}, exit_code);
    EXPECT_THAT(report.at("problems").dump(), HasSubstr("cufftXtExecDescriptor"));
    EXPECT_THAT(report.at("launches").dump(), HasSubstr("cannot run `txq"));
    Words found;
    for (const json& launch : report.at("launches")) {
      for (const json& finding : launch.at("findings"))
        found.push_back(finding.at("id").get<std::string>() + " " +
                        finding.at("severity").get<std::string>());
    }
    return found;
  };
  EXPECT_THAT(findings_of("fixed", 3), testing::ElementsAre("race warning"));
  EXPECT_THAT(findings_of("faulty", 1),
              testing::ElementsAre("race warning", "out-of-bounds error", "race error"));
}

TEST(Check, SkipsACallOnADescriptorThatASkippedCallWouldHaveMade) {
  const json report =
      warpfit_json({"check", test_program("uncovered.cu"), "--", "unknown_descriptor", "fixed"}, 3);
  EXPECT_EQ(report.at("program").at("exit_code"), 0);
  EXPECT_EQ(report.at("findings"), json::array());
  EXPECT_THAT(report.at("problems").dump(), HasSubstr("cusparseSpMatSetValues on a descriptor"));
}

TEST(Check, KnowsTheBoundsOfWhatNppAllocates) {
  const std::string program = test_program("uncovered.cu");
  EXPECT_EQ(warpfit({"check", program, "--", "image", "fixed"}).exit_code, 0);
  const json report = warpfit_json({"check", program, "--", "image", "faulty"}, 1);
  EXPECT_EQ(report.at("launches").at(0).at("findings").at(0).at("id"), "out-of-bounds");
}

TEST(Check, ASkippedKernelMayWriteThroughAnyPointerInALargeVariable) {
  const Folder folder;
  const std::string program = folder.write("table.cu", R"(
    constexpr int last = 1 << 18;
    __device__ int* table[last + 1];
    __global__ void fill(cudaTextureObject_t texture) {
      int width;
      asm volatile("txq.width.b32 %0, [%1];" : "=r"(width) : "l"(texture));
      *table[last] = width;
    }
    int main() {
      int *out, width;
      cudaMalloc(&out, sizeof width);
      cudaMemcpyToSymbol(table, &out, sizeof out, last * sizeof out);
      fill<<<1, 1>>>(0);
      cudaMemcpy(&width, out, sizeof width, cudaMemcpyDeviceToHost);
    })");
  const json report = warpfit_json({"check", program}, 3);
  EXPECT_THAT(report.at("launches").at(0).value("skipped", ""), HasSubstr("cannot run `txq"));
  EXPECT_EQ(report.at("findings"), json::array());
  EXPECT_EQ(report.at("launches").at(0).at("findings"), json::array());
}

TEST(Check, TakesTheOptimisedCodeWhereTheDebugCodeIsTooLarge) {
  const auto launch = [](const char* twin, int exit_code) {
    return warpfit_json({"check", test_program("uncovered.cu"), "--", "large_frame", twin}, exit_code)
        .at("launches")
        .at(0);
  };
  EXPECT_THAT(launch("fixed", 3).at("skipped").get<std::string>(), HasSubstr("optimised code was checked"));
  EXPECT_EQ(launch("faulty", 1).at("findings").at(0).at("id"), "out-of-bounds");
}

TEST(Check, GoesOnWhileTheProgramExits) {
  const json report = warpfit_json({"check", test_program("uncovered.cu"), "--", "at_exit", "faulty"}, 1);
  EXPECT_EQ(report.at("program").at("exit_code"), 0);
  EXPECT_EQ(report.at("launches").at(0).at("count"), 3);
  EXPECT_EQ(report.at("launches").at(1).at("findings").at(0).at("id"), "out-of-bounds");
}

TEST(Check, LinksDeviceCodeAcrossFilesWithOddNamesAndLineEnds) {
  const Folder folder;
  const std::string helper =
      folder.write("aide é.cu", "\xef\xbb\xbf__device__ void put(int* p, int i) {\r\n  p[i] = 1;\r\n}\r\n");
  const std::string app = folder.write("app.cu",
                                       "__device__ void put(int*, int);\r\n"
                                       "static __global__ void k(int* p) { put(p, threadIdx.x); }\r\n"
                                       "int main() { int* p; cudaMalloc(&p, 40); k<<<1, 11>>>(p); }\r\n");
  const json launch =
      warpfit_json({"check", app, helper, "-rdc=true", "--default-stream=per-thread", "-arch=sm_80"}, 1)
          .at("launches")
          .at(0);
  EXPECT_EQ(launch.at("line"), 3);
  EXPECT_FALSE(launch.contains("skipped"));
  const json& finding = launch.at("findings").at(0);
  EXPECT_EQ(finding.at("file"), helper);
  EXPECT_EQ(finding.at("line"), 2);
  EXPECT_EQ(finding.at("callers").at(0), json({{"file", app}, {"line", 2}}));
}

TEST(Check, KnowsTheToolkitsHeadersWhereNvccIsAScript) {
  const Folder folder;
  const fs::path script =
      folder.write("bin/nvcc", "#!/bin/sh\nexec '" + toolkit().nvcc.string() + "' \"$@\"\n");
  fs::permissions(script, fs::perms::owner_all);
  const std::string app =
      folder.write("app.cu",
                   "__global__ void k(int* p) { atomicAdd(p + threadIdx.x, 1); }\n"
                   "int main() { int* p; cudaMallocManaged(&p, 40); k<<<1, 11>>>(p); }\n");
  const Finished finished = run_quietly({{installed_file("bin/warpfit").string(), "check", "--json", app},
                                         {{"PATH", script.parent_path().string() + ":" + std::getenv("PATH")},
                                          {"WARPFIT_CACHE", folder.path("cache")}}});
  const json finding = json::parse(finished.output).at("launches").at(0).at("findings").at(0);
  EXPECT_EQ(finding.at("file"), app);
  EXPECT_TRUE(finding.contains("library"));
}

TEST(Check, RefusesWhatItCannotBuild) {
  EXPECT_THAT(warpfit({"check", "--", "true"}).errors, HasSubstr("name its source files"));
  const Finished finished = warpfit({"check", kernels});
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_THAT(finished.errors, HasSubstr("has no main"));
}

}  // namespace
}  // namespace warpfit
