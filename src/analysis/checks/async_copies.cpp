#include "analysis/checks/async_copies.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/checks/conflict.hpp"
#include "analysis/checks/names.hpp"
#include "exec/mbarrier.hpp"

namespace warpfit::checks {

AsyncCopies::AsyncCopies(const exec::Block& block, Findings& findings)
    : block_(block),
      findings_(findings),
      words_(block.shared_bytes() / 4 + 1),
      waited_(block.warps().size()) {}

void AsyncCopies::on_block_start() {
  std::ranges::fill(words_, Flight{});
  std::ranges::fill(waited_, 0);
  numbered_ = landed_ = 0;
}

AsyncCopies& AsyncCopies::owner_of(const exec::Region& region) {
  return region.peer < 0 ? *this : block_.observer_of_peer<AsyncCopies>(region.peer);
}

void AsyncCopies::mark(const exec::Access& access, std::uint32_t number) {
  for (const int lane : exec::Lanes{access.lanes})
    std::fill_n(&words_[(access.region.base + access.offsets[lane]) / 4], access.bytes / 4,
                Flight{&access.op, number, barriers_});
}

void AsyncCopies::check(const exec::Warp& warp, const exec::Access& access) {
  const AsyncCopies& owner = owner_of(access.region);
  const std::uint32_t landed = &owner == this ? std::max(landed_, waited_[warp.index]) : owner.landed_;
  for (const int lane : exec::Lanes{access.lanes}) {
    for (std::uint64_t offset = access.offsets[lane]; offset < access.offsets[lane] + access.bytes;
         offset += 4) {
      const Flight& flight = owner.words_[(access.region.base + offset) / 4];
      if (flight.number <= landed) continue;
      findings_.explain(FindingId::uninitialized_read, access.op);
      findings_.add(
          block_,
          {FindingId::race, access.op, warp.index, exec::lane_bit(lane), flight.op, Severity::error,
           clearest_race},
          [&] {
            const ArrayName name = name_of(block_.job(), access.region, offset);
            const bool lacks_barrier = &access.op < flight.op && flight.barriers == barriers_;
            return Message{
                "",
                fmt::format("thread {} {} {} while an asynchronous copy may still be writing it",
                            position_in(block_.job().shape.block, warp.thread(lane)),
                            access.kind == exec::AccessKind::read ? "reads" : "writes",
                            name.element_at(offset)),
                lacks_barrier ? "put __syncthreads() between this access and the copy that follows it"
                : flight.number == until_waited_for
                    ? "the thread that started the copy must first wait for it, with __pipeline_wait_prior "
                      "or cp.async.wait_group; a barrier does not wait for copies"
                    : "first wait on the copy's mbarrier; __syncthreads() does not wait for copies",
                "the copy starts here",
                name.label(),
                static_cast<std::int64_t>(offset),
                lacks_barrier                       ? Remedy::barrier
                : flight.number == until_waited_for ? Remedy::wait_for_copy
                                                    : Remedy::none};
          });
      return;
    }
  }
}

void AsyncCopies::on_copy_start(const exec::Warp& warp, const exec::Access& destination) {
  if (destination.region.space != ptx::Space::shared || destination.lanes == 0) return;
  check(warp, destination);
  mark(destination, until_waited_for);
}

void AsyncCopies::on_wait(const exec::Warp& warp, const exec::Op& op) {
  if (op.action != exec::Action::await_copies) return;
  goes_to_mbarrier_ = op.source->spelling.has("mbarrier");
  if (!goes_to_mbarrier_) waited_[warp.index] = numbered_;
}

void AsyncCopies::on_access(const exec::Warp& warp, const exec::Access& access) {
  const exec::Op& op = access.op;
  if (op.order.releases) on_fence(warp, op);
  if (access.region.space != ptx::Space::shared || access.lanes == 0) return;
  if (op.action == exec::Action::start_copy) return mark(access, goes_to_mbarrier_ ? ++numbered_ : 0);
  check(warp, access);
  if (AsyncCopies& owner = owner_of(access.region);
      op.action == exec::Action::bulk_copy && access.kind == exec::AccessKind::write)
    owner.mark(access, ++owner.numbered_);
  for (const int lane : exec::Lanes{exec::tests_mbarrier(op) ? access.lanes : 0}) {
    std::uint64_t word = 0;
    std::memcpy(&word, access.region.data + access.offsets[lane], sizeof word);
    if (exec::mbarrier_result(op, word, warp.frame.get(op.in.back(), lane)) != 0)
      waited_[warp.index] = numbered_;
  }
}

void AsyncCopies::on_fence(const exec::Warp& warp, const exec::Op& /*op*/) {
  landed_ = std::max(landed_, waited_[warp.index]);
}

void AsyncCopies::on_cluster_barrier(const exec::Warp& warp, const exec::Op& op) {
  if (op.order.releases) on_fence(warp, op);
}

void AsyncCopies::on_opening(int /*barrier*/, bool /*is_stuck*/) {
  ++barriers_;
  landed_ = std::max(landed_, std::ranges::max(waited_));
}

}  // namespace warpfit::checks
