#include "analysis/checks/happens_before.hpp"

#include <algorithm>
#include <cstring>

#include "exec/cluster.hpp"

namespace warpfit::checks {
namespace {

using exec::lane_count;
using exec::Lanes;
using exec::Scope;

// The members of a block that a clock can speak of: its threads and their agents, then its warps, then all of
// it.
constexpr std::uint32_t first_warp = 4096;
constexpr std::uint32_t whole_block = 8191;

constexpr std::array every_scope{Scope::block, Scope::cluster, Scope::device};
constexpr std::array without_cluster{Scope::block, Scope::device};

std::uint64_t key_of(std::uint64_t block, std::uint32_t member) { return block * (whole_block + 1) + member; }

// No other cluster can see shared memory.
Scope reach_of(const exec::Access& access) {
  return std::min(access.op.order.scope,
                  access.region.allocation != nullptr ? Scope::device : Scope::cluster);
}

// The value that this lane's swap replaces by another. Of the lanes that try one word, the first gets it.
std::optional<std::uint64_t> swapped_out(const exec::Warp& warp, const exec::Access& access, int lane) {
  if (access.kind != exec::AccessKind::atomic || access.bytes > sizeof(std::uint64_t)) return {};
  const auto operation = exec::choice_of<exec::Atomic>(access.op);
  if (operation != exec::Atomic::exchange && operation != exec::Atomic::compare_and_swap) return {};
  for (const int other : Lanes{access.lanes & (exec::lane_bit(lane) - 1)}) {
    if (access.offsets[other] == access.offsets[lane]) return {};
  }
  std::uint64_t old = 0;
  std::memcpy(&old, access.region.data + access.offsets[lane], access.bytes);
  const auto is_old = [&](const exec::Operand& operand) {
    const std::uint64_t value = warp.frame.get(operand, lane);
    return std::memcmp(&value, &old, access.bytes) == 0;
  };
  if (is_old(access.op.in.back()) || (operation != exec::Atomic::exchange && !is_old(access.op.in[1])))
    return {};
  return old;
}

}  // namespace

HappensBefore::Seen& HappensBefore::Seen::operator|=(const Seen& other) {
  acquired |= other.acquired;
  for (const Scope scope : every_scope) unfenced[scope] |= other.unfenced[scope];
  return *this;
}

HappensBefore::HappensBefore(exec::Block& block, Releases& device_releases)
    : block_(block), releases_{{&block_releases_, nullptr, &device_releases}}, warps_(block.warps().size()) {}

void HappensBefore::start_block(ClusterOrder& cluster) {
  cluster_ = &cluster;
  releases_[Scope::cluster] = &cluster.releases;
  if (time_ == 0 && !has_acquired_ && !block_.program().has_agent) return;
  std::ranges::fill(warps_, WarpOrder{});
  block_releases_ = {};
  seen_ = {};
  at_barriers_ = {};
  time_ = floor_ = proxy_fenced_ = 0;
  has_acquired_ = has_taken_lock_ = false;
}

std::span<const Scope> HappensBefore::scopes_up_to(Scope widest) const {
  if (block_.cluster().size() == 1) return std::span(without_cluster).first(widest == Scope::device ? 2 : 1);
  return std::span(every_scope).first(static_cast<int>(widest) + 1);
}

// An address that is the same for every block of the cluster.
std::uint64_t HappensBefore::place_of(const exec::Access& access, int lane) const {
  const exec::Region& region = access.region;
  if (region.allocation != nullptr) return region.address + access.offsets[lane];
  const std::uint64_t owner = region.peer < 0 ? block_.cluster_rank() : region.peer;
  return ptx::slot_start(ptx::shared_slot) + (owner << 32) + region.base + access.offsets[lane];
}

bool HappensBefore::covers(const VectorClock& known, const Epoch& then, int then_lane) {
  return !known.is_empty() &&
         ((then.agent() == exec::Agent::none && then.time < known.at(key_of(then.block, whole_block))) ||
          then.time < known.at(key_of(then.block, first_warp + then.warp)) ||
          then.time < known.at(key_of(then.block, then.warp * lane_count + then_lane)));
}

std::uint64_t HappensBefore::key(std::uint32_t member) const { return key_of(block_.rank(), member); }

HappensBefore::Thread& HappensBefore::thread(std::uint32_t warp, int lane) {
  warps_[warp].threads.resize(lane_count);
  return warps_[warp].threads[lane];
}

Ordered HappensBefore::finer_order(const Epoch& then, int then_lane, std::uint32_t warp, int lane) const {
  const WarpOrder& order = warps_[warp];
  if (then.block == block_.rank() && then.warp == warp && !order.lane_floors.empty() &&
      then.time < order.lane_floors[lane][then_lane])
    return Ordered::yes;
  const auto covers = [&](const VectorClock& known) { return HappensBefore::covers(known, then, then_lane); };
  const Seen& own = order.threads.empty() ? seen_ : order.threads[lane].seen;
  if (covers(seen_.acquired) || covers(own.acquired)) {
    return !order.threads.empty() && was_before_holders_fence(order.threads[lane], then, then_lane)
               ? Ordered::but_for_fence
               : Ordered::yes;
  }
  return covers(seen_.unfenced[Scope::device]) || covers(own.unfenced[Scope::device]) ? Ordered::but_for_fence
                                                                                      : Ordered::no;
}

// Either of two threads may take a lock first, so the one that did must have acquired too.
bool HappensBefore::was_before_holders_fence(const Thread& own, const Epoch& then, int then_lane) const {
  if (!own.last_holder) return false;
  const CriticalSection& held = *own.last_holder;
  return then.block == held.start.block && then.warp == held.start.warp && then_lane == held.lane &&
         then.time >= held.start.time &&
         then.time < (then.block == block_.rank() ? held.fenced_near : held.fenced_far);
}

VectorClock HappensBefore::known_to_warp(std::uint32_t warp) const {
  VectorClock known = seen_.acquired;
  known |= seen_.unfenced[Scope::device];
  known |= VectorClock(key(whole_block), floor_);
  if (warps_[warp].floor > floor_) known |= VectorClock(key(first_warp + warp), warps_[warp].floor);
  return known;
}

VectorClock HappensBefore::known_to_lane(std::uint32_t warp, int lane, VectorClock known) const {
  const WarpOrder& order = warps_[warp];
  if (!order.threads.empty()) {
    known |= order.threads[lane].seen.acquired;
    known |= order.threads[lane].seen.unfenced[Scope::device];
  }
  for (int other = 0; other < lane_count && !order.lane_floors.empty(); ++other)
    known |= VectorClock(key(warp * lane_count + other), order.lane_floors[lane][other]);
  return known;
}

VectorClock HappensBefore::known_to_any() const {
  Seen all = seen_;
  for (const WarpOrder& order : warps_) {
    for (const Thread& own : order.threads) all |= own.seen;
  }
  return all.acquired |= all.unfenced[Scope::device];
}

void HappensBefore::fence(const exec::Warp& warp, const exec::Order& order) {
  const Scope scope = scopes_up_to(order.scope).back();
  warps_[warp.index].time = ++time_;
  warps_[warp.index].has_fenced |= order.releases;
  const VectorClock common = known_to_warp(warp.index);
  for (const int lane : Lanes{warp.frame.lanes}) {
    Thread& own = thread(warp.index, lane);
    if (order.releases) {
      const Fenced fenced{known_to_lane(warp.index, lane, common), time_};
      for (const Scope each : scopes_up_to(scope)) own.fenced[each] = fenced;
    }
    if (!order.acquires) continue;
    if (own.section) {
      own.section->fenced_near = std::min(own.section->fenced_near, time_);
      if (scope != Scope::block) own.section->fenced_far = std::min(own.section->fenced_far, time_);
    }
    own.seen.acquired |= own.seen.unfenced[scope];
    own.seen.acquired |= seen_.unfenced[scope];
  }
}

void HappensBefore::observe(const exec::Warp& warp, const exec::Access& access, int lane) {
  const exec::Order& order = access.op.order;
  const std::uint64_t address = place_of(access, lane);
  const std::optional<std::uint64_t> old = swapped_out(warp, access, lane);
  for (const Scope scope : scopes_up_to(reach_of(access))) {
    const Releases& releases = *releases_[scope];
    const auto found = releases.empty() ? releases.end() : releases.find(address);
    if (found == releases.end()) continue;
    const auto& [known, section] = found->second;
    Thread& own = thread(warp.index, lane);
    has_acquired_ = true;
    if (order.acquires) own.seen.acquired |= known;
    for (const Scope enough : scopes_up_to(Scope::device)) {
      if (enough >= scope && !order.acquires) own.seen.unfenced[enough] |= known;
    }
    // A lock is found as its last holder found it. A flag or a slot that was claimed is not.
    if (!section || section->free_value != old) continue;
    own.last_holder = section;
    has_taken_lock_ = true;
  }
  if (!old || order.acquires) return;
  Thread& own = thread(warp.index, lane);
  if (own.section && own.section->address == address && own.section->free_value != old) return;
  warps_[warp.index].time = ++time_;
  own.section = {address, *old, now(warp.index), lane};
}

void HappensBefore::publish(const exec::Warp& warp, const exec::Access& access, int lane) {
  const exec::Order& order = access.op.order;
  const std::uint64_t address = place_of(access, lane);
  // An atomic carries on what was released before it. A store starts anew.
  if (access.kind == exec::AccessKind::write) {
    for (const Scope scope :
         scopes_up_to(access.region.allocation != nullptr ? Scope::device : Scope::cluster))
      releases_[scope]->erase(address);
  }
  if (!order.releases && !warps_[warp.index].has_fenced) return;
  Fenced just_now;
  if (order.releases) {
    warps_[warp.index].time = ++time_;
    just_now = {known_to_lane(warp.index, lane, known_to_warp(warp.index)), time_};
  }
  Thread& own = thread(warp.index, lane);
  const auto fenced_for = [&](Scope scope) -> const Fenced& {
    return order.releases ? just_now : own.fenced[scope];
  };
  std::optional<CriticalSection>& section = own.section;
  const bool unlocks =
      section && section->address == address && fenced_for(Scope::block).time > section->start.time;
  const std::optional<CriticalSection> ended = unlocks ? std::exchange(section, {}) : std::nullopt;
  for (const Scope scope : scopes_up_to(reach_of(access))) {
    const Fenced& fenced = fenced_for(scope);
    if (fenced.time == 0) continue;
    if (scope == Scope::device) block_.await_turn();
    Release& released = (*releases_[scope])[address];
    released.known |= fenced.known;
    released.known |= VectorClock(key(warp.thread(lane)), fenced.time);
    if (ended) released.section = ended;
  }
}

std::uint32_t& HappensBefore::groups_of(std::uint32_t warp, int lane, exec::Agent agent) {
  Thread& own = thread(warp, lane);
  return agent == exec::Agent::warpgroup ? own.matrix_groups : own.bulk_groups;
}

// The four warps of a warpgroup share its agent, so the wait of one counts for all.
Epoch HappensBefore::now(std::uint32_t warp, int lane, exec::Agent agent) {
  Epoch epoch = now(warp);
  epoch.time = groups_of(warp, lane, agent);
  epoch.warp = 32 * static_cast<int>(agent) + (agent == exec::Agent::warpgroup ? warp / 4 * 4 : warp);
  return epoch;
}

void HappensBefore::commit_group(const exec::Warp& warp, exec::Agent agent) {
  warps_[warp.index].time = ++time_;
  for (const int lane : Lanes{warp.frame.lanes}) ++groups_of(warp.index, lane, agent);
}

void HappensBefore::await_groups(const exec::Warp& warp, exec::Agent agent, std::uint32_t groups_left) {
  has_acquired_ = true;
  for (const int lane : Lanes{warp.frame.lanes}) {
    const Epoch next = now(warp.index, lane, agent);
    const std::uint32_t member =
        agent == exec::Agent::warpgroup ? first_warp + next.warp : next.warp * lane_count + lane;
    thread(warp.index, lane).seen.acquired |=
        VectorClock(key(member), next.time - std::min(next.time, groups_left));
  }
}

void HappensBefore::sync_lanes(const exec::Warp& warp, exec::Mask lanes) {
  WarpOrder& order = warps_[warp.index];
  order.time = ++time_;
  if ((warp.alive & ~lanes) == 0) {
    order.floor = time_;
    order.lane_floors.clear();
  } else {
    order.lane_floors.resize(lane_count);
    exec::PerLane<std::uint32_t> floors{};
    for (const int lane : Lanes{lanes}) {
      for (int other = 0; other < lane_count; ++other)
        floors[other] = std::max(floors[other], order.lane_floors[lane][other]);
    }
    for (const int lane : Lanes{lanes}) floors[lane] = time_;
    for (const int lane : Lanes{lanes}) order.lane_floors[lane] = floors;
  }
  if (order.threads.empty()) return;
  Seen seen;
  for (const int lane : Lanes{lanes}) seen |= order.threads[lane].seen;
  for (const int lane : Lanes{lanes}) order.threads[lane].seen = seen;
}

void HappensBefore::share_acquired(const exec::Warp& warp, exec::Mask lanes) {
  std::vector<Thread>& threads = warps_[warp.index].threads;
  if (threads.empty()) return;
  VectorClock acquired;
  for (const int lane : Lanes{lanes}) acquired |= threads[lane].seen.acquired;
  for (const int lane : Lanes{lanes}) threads[lane].seen.acquired = acquired;
}

// All that these lanes have done, and know of.
void HappensBefore::add_lanes(VectorClock& known, const exec::Warp& warp, exec::Mask lanes) {
  warps_[warp.index].time = ++time_;
  known |= known_to_warp(warp.index);
  const bool is_whole = lanes == warp.alive || lanes == warp.launched;
  if (is_whole) known |= VectorClock(key(first_warp + warp.index), time_);
  for (const int lane : Lanes{lanes}) {
    known = known_to_lane(warp.index, lane, known);
    if (!is_whole) known |= VectorClock(key(warp.thread(lane)), time_);
  }
}

void HappensBefore::arrive_at_counted(const exec::Warp& warp, int barrier) {
  add_lanes(at_barriers_[barrier], warp, warp.frame.lanes);
}

void HappensBefore::arrive_at_cluster(const exec::Warp& warp, bool releases) {
  if (releases) return add_lanes(cluster_->arrived, warp, warp.frame.lanes);
  for (const int lane : Lanes{has_fenced(warp.index) ? warp.frame.lanes : 0}) {
    const Fenced& fenced = thread(warp.index, lane).fenced[scopes_up_to(Scope::cluster).back()];
    cluster_->arrived |= fenced.known;
    cluster_->arrived |= VectorClock(key(warp.thread(lane)), fenced.time);
  }
}

// A thread that has ended counts as arrived.
void HappensBefore::open_cluster() {
  for (const exec::Warp& warp : block_.warps()) {
    if (warp.alive != warp.launched) add_lanes(cluster_->arrived, warp, warp.launched & ~warp.alive);
  }
  cluster_->released = cluster_->arrived;
}

void HappensBefore::leave_cluster_barrier(const exec::Warp& warp) {
  has_acquired_ = true;
  for (const int lane : Lanes{warp.frame.lanes}) thread(warp.index, lane).seen.acquired |= cluster_->released;
}

void HappensBefore::open_counted(int barrier) {
  has_acquired_ = true;
  for (const exec::Warp& warp : block_.warps()) {
    for (const exec::Group& group : warp.groups) {
      if (group.state != exec::Group::State::at_barrier || group.barrier != barrier) continue;
      for (const int lane : Lanes{group.lanes})
        thread(warp.index, lane).seen.acquired |= at_barriers_[barrier];
    }
  }
  at_barriers_[barrier] = {};
}

void HappensBefore::open_for_all() {
  floor_ = ++time_;
  for (WarpOrder& order : warps_) {
    order.time = order.floor = time_;
    order.lane_floors.clear();
    for (Thread& own : order.threads) seen_ |= std::exchange(own.seen, {});
  }
}

}  // namespace warpfit::checks
