#include "analysis/checks/spare_threads.hpp"

#include <algorithm>

#include "exec/block.hpp"

namespace warpfit::checks {
namespace {

bool is_collective(const exec::Op& op) {
  return op.action == exec::Action::exchange || op.action == exec::Action::transpose ||
         op.action == exec::Action::multiply;
}

bool is_watched_write(const exec::Op& op) {
  return (op.action == exec::Action::store || op.action == exec::Action::atomic) &&
         (op.space == ptx::Space::shared || op.space == ptx::Space::global);
}

}  // namespace

void SpareThreads::note_write(const exec::Warp& warp, const exec::Op& op) {
  writers_[{warp.index, &op}] |= warp.frame.lanes;
}

void SpareThreads::note_exchange(const exec::Warp& warp, const exec::Exchange& exchange) {
  if (!exec::is_shuffle(exchange.kind)) return;
  exec::PerLane<exec::Mask>& sources = sources_[{warp.index, exchange.ops[exec::first_lane(exchange.lanes)]}];
  for (const int lane : exec::Lanes{exchange.lanes}) sources[lane] |= exec::lane_bit(exchange.sources[lane]);
}

void SpareThreads::note_read(const exec::Access& access, Mark first) {
  constexpr std::size_t most_reads = 1 << 16;
  has_lost_reads_ |= unsorted_reads_.size() + sorted_reads_.size() / exec::lane_count >= most_reads;
  if (has_lost_reads_) return;
  unsorted_reads_.push_back({access.region.address, access.bytes, access.lanes, first, access.offsets});
}

SpareThreads::Reads SpareThreads::reads_near(std::uint64_t address, std::uint32_t bytes) {
  constexpr std::uint64_t widest_read = 32;
  for (const Read& read : std::exchange(unsorted_reads_, {})) {
    for (const int lane : exec::Lanes{read.lanes}) {
      sorted_reads_.insert({read.address + read.offsets[lane], read.bytes, read.first + lane});
    }
  }
  return {sorted_reads_.lower_bound({.address = address - widest_read}),
          sorted_reads_.lower_bound({.address = address + bytes})};
}

void SpareThreads::forget_reads() {
  unsorted_reads_.clear();
  sorted_reads_.clear();
  has_lost_reads_ = false;
}

bool SpareThreads::holds_back(const exec::Block& block, const exec::Warp& warp, const exec::Access& access,
                              const Race& race) {
  const bool reads_now = access.kind == exec::AccessKind::read;
  // After a reduction, all lanes store its result to Triton's own scratch memory. Their roundings may differ.
  if (access.region.allocation == nullptr && access.kind == exec::AccessKind::write &&
      race.earlier.op == block.program().index_of(access.op))
    return true;
  if (race.conflict != Conflict::plain || race.earlier.epoch.block != block.rank() ||
      access.region.allocation == nullptr ||
      (!reads_now && (has_lost_reads_ || (race.earlier.traits & writes) != 0)))
    return false;
  const std::uint32_t reader =
      reads_now ? warp.thread(race.lane) : race.earlier.epoch.thread(race.earlier_lane);
  const exec::Op* load = &access.op;
  const exec::Op* write = &block.program().ops[race.earlier.op];
  if (!reads_now) std::swap(load, write);
  held_.try_emplace({reader, load, write}, HeldRace{&warp, access, race, load});
  return true;
}

// The lanes that may hold the value after this use of it.
exec::Mask SpareThreads::hand_on(std::uint32_t warp, exec::Mask holders, const exec::Op& use) const {
  if (!is_collective(use)) return holders;
  if (use.action != exec::Action::exchange || !exec::is_shuffle(exec::choice_of<exec::Collective>(use)))
    return exec::all_lanes;
  const auto sources = sources_.find({warp, &use});
  if (sources == sources_.end()) return holders;
  return holders | exec::lanes_where([&](int lane) { return (sources->second[lane] & holders) != 0; });
}

bool SpareThreads::has_effect(std::uint32_t thread, const std::vector<const exec::Op*>& uses) {
  const std::uint32_t warp = thread / exec::lane_count;
  exec::Mask holders = exec::lane_bit(static_cast<int>(thread % exec::lane_count));
  for (exec::Mask before = 0; std::exchange(before, holders) != holders;) {
    for (const exec::Op* use : uses) holders = hand_on(warp, holders, *use);
  }
  return std::ranges::any_of(uses, [&](const exec::Op* use) {
    // A write that the value holds back is an effect, unless this thread would never have made it.
    if (use->source->is_guard) return (guards_.may_pass(warp, *use) & holders) != 0;
    if (!is_watched_write(*use)) return !is_collective(*use);
    const auto writers = writers_.find({warp, use});
    return writers != writers_.end() && (writers->second & holders) != 0;
  });
}

void SpareThreads::end_block(Findings& findings, const exec::Block& block, Uses& uses) {
  for (const auto& [key, held] : held_) {
    if (held.load->action != exec::Action::load || has_effect(std::get<0>(key), uses.of(*held.load)))
      report_race(findings, block, *held.warp, held.access, held.race);
  }
  forget_reads();
  held_.clear();
  writers_.clear();
  sources_.clear();
}

}  // namespace warpfit::checks
