#include "analysis/checks/early_accesses.hpp"

#include <algorithm>

namespace warpfit::checks {

class EarlyAccesses::Tracer final : public exec::Observer {
 public:
  Tracer(EarlyAccesses& early, const exec::Block& block) : early_(early), waited_(block.warps().size()) {}

  void on_block_start() override { std::ranges::fill(waited_, 0); }

  void on_wait(const exec::Warp& warp, const exec::Op& op) override {
    if (op.action == exec::Action::await_grid) waited_[warp.index] |= warp.frame.lanes;
  }

  // One thread may wait for all, and tell them by any means.
  void on_opening(int /*barrier*/, bool /*is_stuck*/) override { spread(); }
  void on_cluster_opening(bool /*is_stuck*/) override { spread(); }
  void on_fence(const exec::Warp& /*warp*/, const exec::Op& /*op*/) override { spread(); }
  void on_exchange(const exec::Warp& warp, const exec::Exchange& exchange) override {
    if ((waited_[warp.index] & exchange.lanes) != 0) waited_[warp.index] |= exchange.lanes;
  }

  void on_access(const exec::Warp& warp, const exec::Access& access) override {
    if (access.op.order.releases) spread();
    const exec::Mask lanes = access.lanes & ~waited_[warp.index];
    if (access.region.allocation == nullptr || lanes == 0) return;
    Accesses accesses;
    for (const int lane : exec::Lanes{lanes})
      add_range(accesses, *access.region.allocation, access.region.address + access.offsets[lane],
                access.bytes, touch_by(access));
    const std::scoped_lock lock(early_.mutex_);
    for (const PageAccess& part : accesses)
      early_.pages_[{part.page, part.touch, part.allocation}].add(part.bytes);
  }

 private:
  void spread() {
    if (std::ranges::any_of(waited_, std::identity())) std::ranges::fill(waited_, exec::all_lanes);
  }

  EarlyAccesses& early_;
  std::vector<exec::Mask> waited_;  // by warp
};

std::unique_ptr<exec::Observer> EarlyAccesses::observer(const exec::Block& block) {
  return std::make_unique<Tracer>(*this, block);
}

Accesses EarlyAccesses::all() const {
  Accesses accesses;
  for (const auto& [key, bytes] : pages_)
    accesses.push_back({std::get<2>(key), std::get<0>(key), std::get<1>(key), bytes});
  return accesses;
}

}  // namespace warpfit::checks
