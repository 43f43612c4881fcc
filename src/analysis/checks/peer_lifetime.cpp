#include "analysis/checks/peer_lifetime.hpp"

#include <fmt/format.h>

#include "analysis/checks/conflict.hpp"
#include "analysis/checks/names.hpp"
#include "exec/cluster.hpp"

namespace warpfit::checks {

void PeerLifetime::start() {
  visits_.clear();
  polled_after_.clear();
  visit_count_ = phases_passed_ = 0;
}

// A relaxed signal orders no memory, but a block that has read it has outlived it.
void PeerLifetime::note_own(const exec::Access& access) {
  if (visits_.empty() || access.op.order.strength == exec::Strength::weak || access.op.out.empty() ||
      !access.op.source->polls)
    return;
  for (const int lane : exec::Lanes{access.lanes})
    polled_after_[access.region.base + access.offsets[lane]] = visit_count_;
}

void PeerLifetime::note_barrier_passed() { phases_passed_ = owner_.cluster().phase(); }

void PeerLifetime::note_visit(const exec::Block& visitor, const HappensBefore& order, const exec::Warp& warp,
                              const exec::Access& access) {
  const std::size_t threads = visitor.warps().size() * exec::lane_count;
  visits_.resize(owner_.cluster().size() * threads);
  for (const int lane : exec::Lanes{access.lanes}) {
    Visit& visit = visits_[visitor.cluster_rank() * threads + warp.thread(lane)];
    visit = {&access.op,
             access.region.object,
             order.now(warp.index),
             owner_.cluster().phase() + (exec::has_lane(warp.cluster_arrived, lane) ? 1 : 0),
             static_cast<std::uint32_t>(access.region.base + access.offsets[lane]),
             ++visit_count_,
             access.kind != exec::AccessKind::read};
    if (!order.has_acquired() || owner_.has_ended()) report(visit, lane, !order.has_acquired());
  }
}

void PeerLifetime::end(const VectorClock& known) {
  for (std::size_t index = 0; index < visits_.size(); ++index) {
    const Visit& visit = visits_[index];
    const auto lane = static_cast<int>(index % exec::lane_count);
    if (visit.op == nullptr || visit.phase < phases_passed_) continue;
    const auto polled = polled_after_.find(visit.place);
    if ((polled == polled_after_.end() || polled->second < visit.number) &&
        !HappensBefore::covers(known, visit.epoch, lane))
      report(visit, lane, false);
  }
}

void PeerLifetime::report(const Visit& visit, int lane, bool is_early) const {
  const exec::Block& visitor = owner_.cluster().blocks()[visit.epoch.cluster_rank];
  const Shape& shape = owner_.job().shape;
  findings_.add(
      visitor,
      {FindingId::race, *visit.op, visit.epoch.warp, exec::lane_bit(lane), nullptr, Severity::error,
       clearest_race + (is_early ? 1 : 0)},
      [&] {
        const ArrayName name{visit.array->source, "shared memory", visit.array->bytes};
        return Message{
            "",
            fmt::format("thread {} of block {} {} {} in block {}, which may {}",
                        position_in(shape.block, visit.epoch.warp * exec::lane_count + lane),
                        position_in(shape.grid, visitor.number()), visit.writes ? "writes" : "reads",
                        name.title(), position_in(shape.grid, owner_.number()),
                        is_early ? "not have started" : "have ended"),
            is_early ? "call cluster.sync() before the first access to another block's shared memory"
                     : "call cluster.sync() before the kernel ends, so that no block leaves while others use "
                       "its shared memory",
            "", name.label()};
      });
}

}  // namespace warpfit::checks
