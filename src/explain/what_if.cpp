#include "explain/what_if.hpp"

#include <algorithm>
#include <cmath>

#include "core/residency.hpp"

namespace warpfit {

Variation Variation::with_blocks(std::uint64_t blocks) const {
  Variation changed = *this;
  const double length = static_cast<double>(residency.blocks) / static_cast<double>(blocks);
  changed.residency.blocks = blocks;
  changed.work.chain = work.chain * length;
  changed.work.longest = work.longest * length;
  changed.work.shares.clear();
  changed.work.idle_blocks = 0;
  return changed;
}

Variation Variation::with_warp_work(double share) const {
  Variation changed = *this;
  for (const auto part : {&Work::issue_slots, &Work::double_slots, &Work::special_slots, &Work::tensor_cycles,
                          &Work::l1_cycles})
    changed.work.*part *= share;
  return changed;
}

Study::Study(const Device& device, const Launch& launch, const Explanation& explanation)
    : device(device),
      launch(launch),
      profile(explanation.profile),
      now{speeds_of(device), profile.work, explanation.residency},
      microseconds(explanation.prediction.microseconds),
      block_microseconds(explanation.prediction.block_microseconds) {}

Study::Regrouped Study::regroup(const Variation& from, double threads,
                                std::initializer_list<int> sizes) const {
  Regrouped best{0, microseconds};
  for (const int size : sizes) {
    if (occupancy(device.architecture, launch.resources, size, static_cast<int>(launch.shape.shared_bytes))
            .blocks_per_sm == 0)
      continue;
    Variation changed = from;
    changed.residency =
        residency_of(device, launch.resources,
                     {{1, 1, 1}, {static_cast<std::uint32_t>(size), 1, 1}, launch.shape.shared_bytes});
    changed.residency.blocks =
        static_cast<std::uint64_t>(std::ceil(static_cast<double>(from.residency.blocks) * threads / size));
    // Shares stand for runs of blocks, which holds only while each is a run and there are enough to fill the
    // GPU.
    if (const std::size_t runs = changed.work.shares.size();
        runs > changed.residency.blocks ||
        runs < std::min(changed.residency.blocks, changed.residency.wave()))
      changed.work.shares.clear();
    // Sizes come in the order of preference.
    if (const double time = changed.microseconds(); time < 0.99 * best.microseconds) best = {size, time};
  }
  return best;
}

bool Study::add(double saved, FindingId id, std::string message, std::string fix, const SourceLine& place) {
  const bool is_worth_telling = saved >= std::max(0.03 * microseconds, 0.5);
  if (is_worth_telling)
    losses.push_back({{id, Severity::warning, std::move(message), std::move(fix), place}, saved});
  return is_worth_telling;
}

bool Study::has(FindingId id) const {
  return std::ranges::any_of(losses, [&](const Loss& loss) { return loss.finding.id == id; });
}

}  // namespace warpfit
