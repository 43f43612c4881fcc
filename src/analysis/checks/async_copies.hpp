#pragma once

#include "analysis/checks/findings.hpp"

namespace warpfit::checks {

// race, for shared memory that an asynchronous copy may still be writing. No barrier waits for one.
class AsyncCopies final : public exec::Observer {
 public:
  AsyncCopies(const exec::Block& block, Findings& findings);

  void on_block_start() override;
  void on_copy_start(const exec::Warp& warp, const exec::Access& destination) override;
  void on_wait(const exec::Warp& warp, const exec::Op& op) override;
  void on_access(const exec::Warp& warp, const exec::Access& access) override;
  void on_fence(const exec::Warp& warp, const exec::Op& op) override;
  void on_opening(int barrier, bool is_stuck) override;
  void on_cluster_barrier(const exec::Warp& warp, const exec::Op& op) override;

 private:
  // Copies that signal an mbarrier are numbered. The others are in flight until their thread waits.
  static constexpr std::uint32_t until_waited_for = ~0U;

  struct Flight {
    const exec::Op* op = nullptr;
    std::uint32_t number = 0;
    std::uint32_t barriers = 0;  // that had opened when it began
  };

  AsyncCopies& owner_of(const exec::Region& region);
  void check(const exec::Warp& warp, const exec::Access& access);
  void mark(const exec::Access& access, std::uint32_t number);

  const exec::Block& block_;
  Findings& findings_;
  std::vector<Flight> words_;  // of shared memory
  std::uint32_t numbered_ = 0;
  // The last number at the time of each warp's last wait, and the greatest that a warp has handed on.
  std::vector<std::uint32_t> waited_;
  std::uint32_t landed_ = 0;
  std::uint32_t barriers_ = 0;
  bool goes_to_mbarrier_ = false;  // of the copies that are about to land
};

}  // namespace warpfit::checks
