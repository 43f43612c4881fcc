#include "exec/cluster.hpp"

#include <algorithm>

#include "exec/grid.hpp"
#include "support/error.hpp"

namespace warpfit::exec {

Cluster::Cluster(const Job& job, Attempt& attempt, ObserverFactory& factory)
    : job_(job), size_(static_cast<int>(volume(job.cluster))) {
  // One more stands for the ranks that the cluster does not have.
  if (job.program.reaches_peers && (size_ + 2) * job.program.kernel.shared.size() > ptx::most_shared_arrays)
    throw Error("the kernel has more shared variables than warpfit can run in clusters of {} blocks", size_);
  for (int rank = 0; rank < size_; ++rank) blocks_.emplace_back(job, attempt, factory, *this, rank);
}

void Cluster::start(std::uint64_t rank) {
  rank_ = rank;
  phase_ = 0;
  has_arrivals_ = false;
  for (Block& block : blocks_) {
    const std::uint64_t own = rank * size_ + block.cluster_rank();
    block.start(block_at(job_, own), own);
  }
}

std::uint64_t Cluster::warp_instructions() const {
  std::uint64_t sum = 0;
  for (const Block& block : blocks_) sum += block.warp_instructions();
  return sum;
}

bool Cluster::run() {
  has_progressed_ = false;
  for (waiting_ = nullptr; waiting_ == nullptr;) {
    const std::uint64_t before = warp_instructions();
    bool is_blocked = false;
    for (Block& block : blocks_) {
      if (block.has_ended()) continue;
      const Block::Status status = block.run();
      has_progressed_ |= block.has_progressed();
      is_blocked |= status == Block::Status::blocked;
      if (status == Block::Status::waiting && waiting_ == nullptr) waiting_ = &block;
    }
    if (!is_blocked) return waiting_ == nullptr;
    if (warp_instructions() == before && std::ranges::none_of(blocks_, &Block::resolve_deadlock)) open(true);
  }
  return false;
}

// Nobody waits for a thread that has ended.
void Cluster::open_if_complete() {
  if (!has_arrivals_) return;
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
    if (std::ranges::any_of(block->warps_,
                            [](const Warp& warp) { return (warp.alive & ~warp.cluster_arrived) != 0; }))
      return;
  }
  open(false);
}

void Cluster::open(bool is_stuck) {
  ++phase_;
  has_arrivals_ = false;
  for (Block& block : blocks_) {
    block.tell(&Observer::on_cluster_opening, is_stuck);
    for (Warp& warp : block.warps_) {
      warp.cluster_released = std::exchange(warp.cluster_arrived, 0);
      for (Group& group : warp.groups) {
        if (group.state != Group::State::at_cluster_barrier) continue;
        group.state = Group::State::ready;
        if (is_stuck) warp.cluster_released |= group.lanes;
      }
    }
  }
}

Block& Block::peer(int rank) const { return cluster_.blocks()[rank]; }

void Block::meet_cluster(Warp& warp, Group group, const Op& op) {
  if (choice_of<BarrierForm>(op) == BarrierForm::arrive) {
    tell(&Observer::on_cluster_barrier, warp, op);
    warp.cluster_released &= ~group.lanes;
    warp.cluster_arrived |= group.lanes;
    warp.groups.push_back(group);
    cluster_.has_arrivals_ = true;
    if ((warp.alive & ~warp.cluster_arrived) == 0) cluster_.open_if_complete();
    return;
  }
  // Those that cannot pass try again when the barrier opens.
  if (const Mask held = group.lanes & ~warp.cluster_released; held != 0)
    warp.groups.push_back({group.pc - 1, group.depth, held, Group::State::at_cluster_barrier});
  group.lanes &= warp.cluster_released;
  if (group.lanes == 0) return;
  warp.cluster_released &= ~group.lanes;
  warp.frame.select(group.lanes);
  tell(&Observer::on_cluster_barrier, warp, op);
  warp.groups.push_back(group);
}

// The upper half of a generic address stays as it is.
std::uint64_t Block::in_peer(std::uint64_t address, std::uint32_t rank) const {
  const std::uint64_t count = program().kernel.shared.size();
  const std::uint64_t number = static_cast<std::uint32_t>(address) >> ptx::shared_array_bits;
  const std::uint64_t first =
      std::cmp_equal(rank, cluster_rank_) ? 0 : (std::min<std::uint64_t>(rank, cluster_.size()) + 1) * count;
  return address + ((first + number % count - number) << ptx::shared_array_bits);
}

void Block::map_shared(Warp& warp, const Op& op) {
  const Frame& frame = warp.frame;
  for (const int lane : Lanes{frame.lanes}) {
    const std::uint64_t address = frame.get(op.in[0], lane);
    const std::uint64_t window =
        (static_cast<std::uint32_t>(address) >> ptx::shared_array_bits) / program().kernel.shared.size();
    const bool is_own =
        ptx::slot_of(address) == ptx::shared_slot && (window == 0 || !program().reaches_peers);
    switch (choice_of<Mapping>(op)) {
      case Mapping::to_rank:
        frame.set(op.out[0], lane, in_peer(address, frame.read<std::uint32_t>(op.in[1])[lane]));
        break;
      case Mapping::rank_of: frame.set(op.out[0], lane, window == 0 ? cluster_rank_ : window - 1); break;
      case Mapping::is_own: frame.set(op.out[0], lane, is_own ? ~0U : 0);
    }
  }
}

}  // namespace warpfit::exec
