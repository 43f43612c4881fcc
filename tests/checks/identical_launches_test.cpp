#include "analysis/checks/identical_launches.hpp"

#include <gtest/gtest.h>

#include <random>

#include "exec/loaded_ptx.hpp"

namespace warpfit::checks {
namespace {

// Each thread gathers through a table, and stores or adds what it finds.
constexpr const char* gather_ptx = R"(.version 8.0 .target sm_90 .address_size 64
  .entry k(.param .u64 table, .param .u64 from, .param .u64 to, .param .u64 adds) {
    .reg .b32 i, j, value, old; .reg .b64 at, n; .reg .pred p;
    mad.lo.u32 i, %ctaid.x, %ntid.x, %tid.x;
    ld.param.u64 at, [table]; mad.wide.u32 at, i, 4, at; ld.u32 j, [at];
    ld.param.u64 at, [from]; mad.wide.u32 at, j, 4, at; ld.u32 value, [at];
    ld.param.u64 at, [to]; mad.wide.u32 at, i, 4, at;
    ld.param.u64 n, [adds]; setp.ne.u64 p, n, 0;
    @p ld.u32 old, [at]; @p add.u32 value, value, old;
    add.u32 value, value, 1; st.u32 [at], value; ret; })";

constexpr unsigned gathered = 2048;
constexpr unsigned gather_room = 4 * gathered;

struct GatherMachine {
  GatherMachine() {
    for (std::uint64_t& buffer : buffers) buffer = ptx.upload(std::vector<unsigned>(gather_room));
    for (const std::uint64_t adds : {0, 1})
      jobs.push_back(
          ptx.job("k", {{gathered / 128, 1, 1}, {128, 1, 1}}, {buffers[0], buffers[1], buffers[2], adds}));
  }

  exec::Allocation& buffer(unsigned index) { return *jobs[0].memory.near(buffers[index]); }

  LoadedPtx ptx{gather_ptx};
  std::array<std::uint64_t, 3> buffers{};
  std::vector<exec::Job> jobs;
};

std::vector<std::string> messages_of(const Verdict& verdict) {
  std::vector<std::string> messages(verdict.findings.size());
  std::ranges::transform(verdict.findings, messages.begin(), &Finding::message);
  return messages;
}

// Between launches the host changes an index or a value, leaves one unwritten, or clears the sums.
TEST(IdenticalLaunches, GiveWhatRunningThemWould) {
  std::mt19937 random(5);
  int recalled = 0;
  int recalled_sums = 0;
  int faulty = 0;
  for (int program = 0; program < 60; ++program) {
    GatherMachine plain;
    GatherMachine quick;
    IdenticalLaunches identical;
    const unsigned adds = random() % 2;
    for (int step = 0; step < 24; ++step) {
      const unsigned change = random() % 24;
      const std::uint64_t place = 4 * (change == 1 || change == 2 ? 0 : random() % gathered);
      const unsigned value = random() % (gather_room + gather_room / 4);
      const bool clears = adds != 0 && random() % 8 != 0;
      for (GatherMachine* machine : {&plain, &quick}) {
        if (change < 2) std::memcpy(machine->buffer(change).data + place, &value, sizeof value);
        if (change == 2) machine->buffer(1).written.mark(place, sizeof value, false);
        if (clears) std::memset(machine->buffer(2).data, 0, machine->buffer(2).bytes);
      }
      const Verdict expected = check_launch(plain.jobs[adds], {});
      bool has_run = false;
      const Verdict verdict = identical.recall_or(quick.jobs[adds], 0, [&] {
        has_run = true;
        return check_launch(quick.jobs[adds], {}, {.lists_accesses = true});
      });
      ASSERT_EQ(messages_of(verdict), messages_of(expected)) << program << " " << step;
      ASSERT_EQ(quick.ptx.download<unsigned>(quick.buffers[2]),
                plain.ptx.download<unsigned>(plain.buffers[2]));
      (adds != 0 ? recalled_sums : recalled) += has_run ? 0 : 1;
      faulty += verdict.has_error ? 1 : 0;
    }
  }
  EXPECT_GT(recalled, 300);
  EXPECT_GT(recalled_sums, 100);
  EXPECT_GT(faulty, 100);
}

TEST(IdenticalLaunches, AreRunAgainOnceABufferIsFreed) {
  GatherMachine machine;
  IdenticalLaunches identical;
  const exec::Job& job = machine.jobs[0];
  const auto launch = [&] {
    return identical.recall_or(job, 0, [&] { return check_launch(job, {}, {.lists_accesses = true}); });
  };
  for (int repeat = 0; repeat < 3; ++repeat) EXPECT_FALSE(launch().has_error);
  job.memory.release(machine.buffer(1));
  EXPECT_TRUE(launch().has_error);
}

}  // namespace
}  // namespace warpfit::checks
