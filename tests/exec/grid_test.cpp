#include <gtest/gtest.h>

#include <csignal>
#include <numeric>

#include "analysis/checks/check.hpp"
#include "exec/loaded_ptx.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"

namespace warpfit {
namespace {

// Neighbouring blocks of 33 threads read the same bytes, write bytes of one word, and add to one counter.
constexpr const char* smooth = R"(.version 8.0 .target sm_90
  .entry k(.param .u64 from, .param .u64 to, .param .u64 total) {
    .reg .b64 %rd<6>; .reg .b32 %r<5>;
    ld.param.u64 %rd1, [from]; ld.param.u64 %rd2, [to]; ld.param.u64 %rd3, [total];
    mov.u32 %r1, %ctaid.x; mov.u32 %r2, %tid.x; mad.lo.u32 %r1, %r1, 33, %r2; cvt.u64.u32 %rd4, %r1;
    add.u64 %rd1, %rd1, %rd4; ld.global.u8 %r3, [%rd1]; ld.global.u8 %r4, [%rd1+1]; add.u32 %r3, %r3, %r4;
    bar.sync 0;
    add.u64 %rd2, %rd2, %rd4; st.global.u8 [%rd2], %r3; red.global.add.u32 [%rd3], %r3;
    ret;
  })";

TEST(Grid, SharedAmongCoresGivesEveryResultAndNoFinding) {
  constexpr std::uint32_t blocks = 12'000;
  std::vector<std::uint8_t> input(33 * blocks + 1);
  std::iota(input.begin(), input.end(), 0);
  std::vector<std::uint8_t> expected(33 * blocks);
  std::uint32_t sum = 0;
  for (std::size_t at = 0; at < expected.size(); ++at) {
    expected[at] = input[at] + input[at + 1];
    sum += input[at] + input[at + 1];
  }

  LoadedPtx ptx(smooth);
  const std::uint64_t output = ptx.upload(std::vector<std::uint8_t>(expected.size()));
  const std::uint64_t total = ptx.upload(std::vector<std::uint32_t>(1));
  exec::Job job = ptx.job("k", {{blocks, 1, 1}, {33, 1, 1}}, {ptx.upload(input), output, total});
  job.cores = 4;
  const checks::Verdict verdict = checks::check_launch(job, {});
  EXPECT_TRUE(verdict.findings.empty());
  EXPECT_EQ(verdict.outcome.blocks_run, blocks);
  EXPECT_EQ(ptx.download<std::uint8_t>(output), expected);
  EXPECT_EQ(ptx.download<std::uint32_t>(total).at(0), sum);
}

// Sums of floats, and tickets behind a fence, depend on the order of the blocks.
TEST(Grid, KeepsTheOrderOfBlocksOnAnyNumberOfCores) {
  constexpr std::uint32_t blocks = 3000;
  for (const std::string update :
       {"red.global.add.f32 [at], f;", "atom.global.add.f32 f, [at], f; st.global.f32 [own+4], f;",
        "st.global.f32 [own+4], f; fence.sc.gpu; atom.global.add.u32 i, [at], 1; st.global.u32 [own+4], "
        "i;"}) {
    const auto run = [&](unsigned cores) {
      LoadedPtx ptx(R"(.version 8.0 .target sm_90 .address_size 64
        .entry k(.param .u64 sums) { .reg .b32 i; .reg .f32 f; .reg .b64 at, own;
        mad.lo.u32 i, %ctaid.x, %ntid.x, %tid.x; ld.param.u64 at, [sums]; mad.wide.u32 own, i, 4, at;
        cvt.rn.f32.u32 f, i; sin.approx.f32 f, f;)" +
                    update + "ret; }");
      const std::uint64_t sums = ptx.upload(std::vector<unsigned>(1 + blocks * 128));
      exec::Job job = ptx.job("k", {{blocks, 1, 1}, {128, 1, 1}}, {sums});
      job.cores = cores;
      EXPECT_EQ(run_unchecked(job).blocks_run, blocks);
      return ptx.download<unsigned>(sums);
    };
    const std::vector<unsigned> alone = run(1);
    EXPECT_NE(alone[0], 0);
    EXPECT_TRUE(run(4) == alone) << update;
  }
}

// Exits with 0 where the launch ran to its end.
void run_after_interrupts(int count) {
  defer_interrupts();
  for (int sent = 0; sent < count; ++sent) std::raise(SIGINT);
  LoadedPtx ptx(".version 8.0 .entry k() { ret; }");
  try {
    _exit(run_unchecked(ptx.job("k", {}, {})).blocks_run == 1 ? 0 : 1);
  } catch (const Error&) {
    _exit(3);
  }
}

TEST(GridDeathTest, GoesOnAfterOneInterruptAndStopsAtTheSecond) {
  EXPECT_EXIT(run_after_interrupts(1), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(run_after_interrupts(2), testing::ExitedWithCode(3), "");
}

}  // namespace
}  // namespace warpfit
