#include "analysis/checks/races.hpp"

#include "analysis/checks/race_visit.hpp"

namespace warpfit::checks {

Races::Races(exec::Block& block, Findings& findings, ShadowMemory& shadow)
    : block_(block),
      findings_(findings),
      shadow_(shadow),
      is_library_kernel_(findings.is_library_kernel()),
      is_visited_(block.program().reaches_peers && block.cluster().size() > 1),
      order_(block, shadow.releases),
      lifetime_(block, findings),
      uses_(block.program()),
      set_once_(block.program(), uses_),
      shared_pages_(block.shared_bytes()) {
  if (block.job().dialect == Dialect::triton) spare_threads_.emplace(block.program());
}

Races& Races::owner_of(const exec::Region& region) {
  return region.peer < 0 ? *this : block_.observer_of_peer<Races>(region.peer);
}

void Races::forget_shared() {
  const exec::Program& program = block_.program();
  put_off_.clear();
  puts_reads_off_ = !program.has_release && !program.has_agent && !program.has_copy && !program.reaches_peers;
  first_shared_record_ += static_cast<std::uint32_t>(shared_records_.size());
  shared_records_.clear();
  if (first_shared_record_ < most_records / 2) return;
  shared_pages_.clear();
  recent_shared_ = {};
  first_shared_record_ = 1;
}

PageTable& Races::pages_of(exec::Allocation& allocation) {
  auto& [serial, table] = tables_[allocation.serial % tables_.size()];
  if (serial != allocation.serial) table = &shadow_.pages_of(allocation);
  serial = allocation.serial;
  return *table;
}

Mark Races::record_shared(const AccessRecord& record) {
  std::uint32_t& number = recent_shared_[slot_of(record)];
  if (number < first_shared_record_ || !is_same(shared_records_[number - first_shared_record_], record)) {
    number = first_shared_record_ + static_cast<std::uint32_t>(shared_records_.size());
    if (number == most_records)
      throw Error(
          "a block accesses shared memory more often between two barriers than the race check can follow");
    shared_records_.push_back(record);
  }
  return number * exec::lane_count;
}

Mark Races::record_global(const AccessRecord& record) {
  std::uint32_t& number = recent_global_[slot_of(record)];
  if (number == 0 || !is_same(shadow_.record(number), record)) {
    if (next_record_ % ShadowMemory::batch == 0) next_record_ = shadow_.reserve_records();
    if (next_record_ == 0) return 0;
    shadow_.record(number = next_record_++) = record;
  }
  return number * exec::lane_count;
}

// The first and the last block show which buffers the launch writes.
bool Races::is_harmless_read(const exec::Access& access) {
  if (!shadow_.presumes_read_only) return false;
  PageTable& pages = pages_of(*access.region.allocation);
  if (access.kind != exec::AccessKind::read) {
    if (!pages.note_write()) throw WrittenAfterAll{};
    return false;
  }
  if (block_.cluster().rank() < 2 || traits_of(access, false) != 0 || !pages.presume_read_only())
    return false;
  pages.note_read(access, access.region.address % ShadowPage::page_bytes, block_.is_parallel());
  return true;
}

// Between two barriers, a tile is mostly either written or read. Its reads then never need to be entered.
bool Races::is_put_off(const exec::Warp& warp, const exec::Access& access) {
  constexpr std::size_t most_reads = 4096;
  if (!puts_reads_off_) return false;
  if (access.kind != exec::AccessKind::read || put_off_.size() == most_reads) enter_reads();
  if (!puts_reads_off_ || access.form == nullptr) return false;
  put_off_.push_back({*access.form, &access.op, &warp, access.region, access.offsets[0], access.bytes,
                      access.is_contiguous});
  return true;
}

// Before a write, or anything that changes the order of the block's threads.
void Races::enter_reads() {
  for (const PutOffRead& read : put_off_) {
    exec::Access access(*read.op, exec::AccessKind::read, read.bytes);
    std::tie(access.region, access.lanes, access.is_contiguous) =
        std::tie(read.region, exec::all_lanes, read.is_contiguous);
    read.form.spell_out(access.offsets.data(), read.offset);
    Visit(*this, *read.warp, access).run();
  }
  put_off_.clear();
  puts_reads_off_ = false;
}

void Races::on_block_start() {
  cluster_order_ = {};
  order_.start_block((block_.cluster_rank() == 0 ? *this : block_.observer_of_peer<Races>(0)).cluster_order_);
  lifetime_.start();
  forget_shared();
}

void Races::on_block_end() {
  if (spare_threads_) spare_threads_->end_block(findings_, block_, uses_);
  if (is_visited_) lifetime_.end(order_.known_to_any());
}

void Races::on_access(const exec::Warp& warp, const exec::Access& access) {
  if (spare_threads_ && access.kind != exec::AccessKind::read) spare_threads_->note_write(warp, access.op);
  if (is_visited_ && access.region.space == ptx::Space::shared && access.lanes != 0) {
    access.region.peer < 0 ? lifetime_.note_own(access)
                           : owner_of(access.region).lifetime_.note_visit(block_, order_, warp, access);
  }
  const bool needs_visit =
      access.lanes != 0 && (access.region.space == ptx::Space::shared
                                ? !is_put_off(warp, access)
                                : access.region.space == ptx::Space::global && !is_harmless_read(access));
  if (!needs_visit) return;
  Visit(*this, warp, access).run();
  constexpr std::size_t most_narrow_pages = 128;
  for (; narrow_pages_.size() > most_narrow_pages; narrow_pages_.pop_front()) {
    const std::scoped_lock lock(*narrow_pages_.front());
    narrow_pages_.front()->pack();
  }
}

void Races::on_fence(const exec::Warp& warp, const exec::Op& op) {
  exec::Order order = op.order;
  if (!op.in.empty()) {
    const std::uint64_t asked = warp.frame.get(op.in[0], exec::first_lane(warp.frame.lanes));
    order.acquires = asked != __ATOMIC_RELEASE;
    order.releases = asked >= __ATOMIC_RELEASE;
  }
  order_.fence(warp, order);
}

void Races::on_agent(const exec::Warp& warp, const exec::Op& op) {
  enter_reads();
  if (op.action == exec::Action::proxy_fence) return order_.fence_proxy(warp);
  if (op.action == exec::Action::commit_group) return order_.commit_group(warp, op.agent);
  const auto groups_left = static_cast<std::uint32_t>(op.source->in[0].bits);
  order_.await_groups(warp, op.agent, groups_left);
  if (op.agent == exec::Agent::bulk_write) order_.await_groups(warp, exec::Agent::bulk_read, groups_left);
}

void Races::on_exchange(const exec::Warp& warp, const exec::Exchange& exchange) {
  if (spare_threads_) spare_threads_->note_exchange(warp, exchange);
  if (exchange.kind == exec::Collective::converge) return;
  if (exchange.kind == exec::Collective::sync) enter_reads();
  // Shuffles and votes do not order memory. But one lane may acquire for all, as in cooperative groups.
  if (exchange.kind != exec::Collective::sync) order_.share_acquired(warp, exchange.lanes);
  for (exec::Mask left = exchange.kind == exec::Collective::sync ? exchange.lanes : 0; left != 0;) {
    const exec::Mask members = exchange.members[exec::first_lane(left)];
    order_.sync_lanes(warp, members);
    left &= ~members;
  }
}

void Races::on_arrival(const exec::Warp& warp, const exec::Op& op, int barrier) {
  if (!block_.program().has_counted_barrier) return Observer::on_arrival(warp, op, barrier);
  if (block_.barrier(barrier).threads == 0) return;
  enter_reads();
  order_.arrive_at_counted(warp, barrier);
}

void Races::on_opening(int barrier, bool is_stuck) {
  if (block_.barrier(barrier).threads != 0 && !is_stuck) return order_.open_counted(barrier);
  order_.open_for_all();
  if (spare_threads_) spare_threads_->forget_reads();
  if (!is_visited_ && !block_.program().has_agent) forget_shared();
}

void Races::on_cluster_barrier(const exec::Warp& warp, const exec::Op& op) {
  enter_reads();
  if (exec::choice_of<exec::BarrierForm>(op) == exec::BarrierForm::arrive)
    return order_.arrive_at_cluster(warp, op.order.releases);
  order_.leave_cluster_barrier(warp);
  lifetime_.note_barrier_passed();
}

}  // namespace warpfit::checks
