#pragma once

#include "checks/findings.hpp"
#include "checks/history.hpp"

namespace warpfit::checks {

// race, in shared and global memory.
class Races final : public cpu::Observer {
 public:
  Races(cpu::Block& block, Findings& findings, DeviceHistory& history);

  void on_block_start() override;
  void on_access(const cpu::Warp& warp, const cpu::Access& access) override;
  void on_fence(const cpu::Warp& warp, const cpu::Op& op) override;
  void on_exchange(const cpu::Warp& warp, const cpu::Exchange& exchange) override;
  void on_arrival(const cpu::Warp& warp, const cpu::Op& op, int barrier) override;
  void on_opening(int barrier, bool is_stuck) override;

 private:
  class Visit;

  void forget_shared();
  PageTable& pages_of(const cpu::Allocation& allocation);
  Mark stamp_shared(const Stamp& stamp);
  Mark stamp_global(const Stamp& stamp);

  cpu::Block& block_;
  Findings& findings_;
  DeviceHistory& history_;
  Ordering ordering_;

  // A barrier orders all that went before, so shared memory's stamps are dropped there. Their numbers go on
  // counting, which makes the old marks void without a visit.
  PageTable shared_pages_;
  std::vector<Stamp> shared_stamps_;
  std::uint32_t first_shared_stamp_ = 1;

  std::deque<PageHistory*> narrow_pages_;  // that this observer took up, and is to pack
  std::uint32_t next_stamp_ = 0;
  // Recent stamps, so that a loop makes one and not one for each round.
  std::array<std::uint32_t, 256> recent_shared_{};
  std::array<std::uint32_t, 256> recent_global_{};
  std::array<std::pair<std::uint64_t, PageTable*>, 16> tables_{};  // by serial
};

}  // namespace warpfit::checks
