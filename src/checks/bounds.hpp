#pragma once

#include "checks/findings.hpp"

namespace warpfit::checks {

// out-of-bounds and misaligned.
class Bounds final : public cpu::Observer {
 public:
  Bounds(const cpu::Block& block, Findings& findings) : block_(block), findings_(findings) {}

  void on_access(const cpu::Warp& warp, const cpu::Access& access) override;

 private:
  Wording word_overrun(const cpu::Access& access) const;
  Wording word_misalignment(const cpu::Access& access) const;

  const cpu::Block& block_;
  Findings& findings_;
};

}  // namespace warpfit::checks
