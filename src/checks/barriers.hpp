#pragma once

#include "checks/findings.hpp"

namespace warpfit::checks {

// barrier-divergence, and the absent-lane faults that need no value to be followed.
class Barriers final : public cpu::Observer {
 public:
  Barriers(const cpu::Block& block, Findings& findings);

  void on_block_start() override;
  void on_access(const cpu::Warp& warp, const cpu::Access& access) override;
  void on_arrival(const cpu::Warp& warp, const cpu::Op& op, int barrier) override;
  void on_opening(int barrier, bool is_stuck) override;
  void on_exchange(const cpu::Warp& warp, const cpu::Exchange& exchange) override;

 private:
  // The threads that wait at one instruction.
  struct Party {
    const cpu::Op* op;
    std::uint32_t warp;
    cpu::Mask lanes;  // of the first to come
    int threads;
  };

  void report(const Party& party, const cpu::Op* other, const std::string& rest,
              const std::string& other_role);
  void look_for_bypass(const Party& party);
  bool leads_to(std::uint32_t from, std::uint32_t to);

  const cpu::Block& block_;
  Findings& findings_;
  std::array<std::vector<Party>, cpu::barrier_count> parties_;
  std::vector<cpu::Row> last_writes_;  // by warp: the index of an op, or 0
  std::map<std::uint32_t, std::vector<bool>> reachable_;
};

}  // namespace warpfit::checks
