#pragma once

#include "analysis/checks/findings.hpp"

namespace warpfit::checks {

// barrier-divergence, and the absent-lane faults that need no value to be followed.
class Barriers final : public exec::Observer {
 public:
  Barriers(const exec::Block& block, Findings& findings);

  void on_block_start() override;
  void on_access(const exec::Warp& warp, const exec::Access& access) override;
  void on_arrival(const exec::Warp& warp, const exec::Op& op, int barrier) override;
  void on_opening(int barrier, bool is_stuck) override;
  void on_cluster_opening(bool is_stuck) override;
  void on_exchange(const exec::Warp& warp, const exec::Exchange& exchange) override;

 private:
  // The threads that wait at one instruction.
  struct Arrival {
    const exec::Op* op;
    std::uint32_t warp;
    exec::Mask lanes;  // of the first to come
    int threads;
  };

  void report(const Arrival& arrival, const exec::Op* other, const std::string& rest,
              const std::string& other_role, Severity severity = Severity::error);
  void look_for_bypass(const Arrival& arrival);
  bool leads_to(std::uint32_t from, std::uint32_t to);

  const exec::Block& block_;
  Findings& findings_;
  std::map<const exec::Op*, std::uint32_t> last_threads_;  // at each barrier
  std::array<std::vector<Arrival>, exec::barrier_count> arrivals_;
  std::vector<exec::Row> last_writes_;  // by warp: the index of an op, or 0
  std::map<std::uint32_t, std::vector<bool>> reachable_;
};

}  // namespace warpfit::checks
