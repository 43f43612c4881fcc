#pragma once

#include <ranges>
#include <set>

#include "analysis/checks/conflict.hpp"
#include "analysis/checks/thread_guards.hpp"
#include "analysis/checks/uses.hpp"

namespace warpfit::checks {

// Where a tile has fewer elements than its program has threads, Triton lets the spare threads load it too,
// and drop what they got. So a race with a read within one program waits until the value is seen to have an
// effect.
class SpareThreads {
 public:
  struct LaneRead {
    std::uint64_t address = 0;
    std::uint32_t bytes = 0;
    Mark mark = 0;

    auto operator<=>(const LaneRead&) const = default;
  };

  explicit SpareThreads(const exec::Program& program) : guards_(program) {}

  void note_write(const exec::Warp& warp, const exec::Op& op);
  void note_exchange(const exec::Warp& warp, const exec::Exchange& exchange);

  // A cell keeps only two reads, and both may be spare. So all reads since the last barrier are kept here.
  // `first` is the mark of lane 0.
  void note_read(const exec::Access& access, Mark first);
  auto reads_of(std::uint64_t address, std::uint32_t bytes) {
    return reads_near(address, bytes) |
           std::views::filter([=](const LaneRead& read) { return read.address + read.bytes > address; });
  }
  void forget_reads();

  // False for a race that must be reported now.
  bool holds_back(const exec::Block& block, const exec::Warp& warp, const exec::Access& access,
                  const Race& race);
  // Reports those that count, and starts afresh.
  void end_block(Findings& findings, const exec::Block& block, Uses& uses);

 private:
  struct HeldRace {
    const exec::Warp* warp;
    exec::Access access;
    Race race;
    const exec::Op* load;
  };

  struct Read {
    std::uint64_t address;
    std::uint32_t bytes;
    exec::Mask lanes;
    Mark first;
    exec::PerLane<std::uint64_t> offsets;
  };

  using WarpOp = std::pair<std::uint32_t, const exec::Op*>;
  using Reads = std::ranges::subrange<std::set<LaneRead>::const_iterator>;

  Reads reads_near(std::uint64_t address, std::uint32_t bytes);
  exec::Mask hand_on(std::uint32_t warp, exec::Mask holders, const exec::Op& use) const;
  bool has_effect(std::uint32_t thread, const std::vector<const exec::Op*>& uses);

  ThreadGuards guards_;
  std::map<WarpOp, exec::Mask> writers_;
  std::map<WarpOp, exec::PerLane<exec::Mask>> sources_;  // of each lane in an exchange
  std::vector<Read> unsorted_reads_;
  std::set<LaneRead> sorted_reads_;
  bool has_lost_reads_ = false;
  // By the reading thread, the load and the write.
  std::map<std::tuple<std::uint32_t, const exec::Op*, const exec::Op*>, HeldRace> held_;
};

}  // namespace warpfit::checks
