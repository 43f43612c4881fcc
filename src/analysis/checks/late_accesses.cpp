#include "analysis/checks/late_accesses.hpp"

namespace warpfit::checks {
namespace {

// From the first launch on, blocks run one at a time.
class LateAccesses final : public exec::Observer {
 public:
  LateAccesses(const exec::Block& block, std::vector<Accesses>& accesses)
      : block_(block), accesses_(accesses) {}

  void on_access(const exec::Warp& /*warp*/, const exec::Access& access) override {
    if (block_.children() == 0 || access.region.allocation == nullptr) return;
    accesses_.resize(block_.children());
    for (const int lane : exec::Lanes{access.lanes})
      add_range(accesses_.back(), *access.region.allocation, access.region.address + access.offsets[lane],
                access.bytes, touch_by(access));
  }

 private:
  const exec::Block& block_;
  std::vector<Accesses>& accesses_;
};

}  // namespace

std::unique_ptr<exec::Observer> late_access_observer(const exec::Block& block,
                                                     std::vector<Accesses>& accesses) {
  return std::make_unique<LateAccesses>(block, accesses);
}

}  // namespace warpfit::checks
