#include "analysis/checks/conflict.hpp"

#include <fmt/format.h>

#include "analysis/checks/names.hpp"
#include "exec/grid.hpp"

namespace warpfit::checks {
namespace {

const char* verb_of(const exec::Op& op, bool is_write) {
  return op.action == exec::Action::atomic ? "atomically updates" : is_write ? "writes" : "reads";
}

const char* subject_of(exec::Agent agent) {
  return agent == exec::Agent::warpgroup ? "a wgmma" : "a bulk copy";
}

std::string remark_on(Conflict conflict) {
  switch (conflict) {
    case Conflict::same_value: return ", though all that write it store the same value";
    case Conflict::both_volatile: return ": volatile allows that, but either may come first";
    case Conflict::no_acquire: return " but a flag that is read without a fence after it";
    case Conflict::lockstep: return ": volatile does not keep threads in step";
    case Conflict::narrow_scope: return ": an atomic's scope is only its own block or cluster";
    default: return "";
  }
}

// An axis along which two threads lie apart, and that the kernel never asks for: both then do the same work.
std::string unread_axis(const exec::Program& program, exec::Special index, const Dim3& extent,
                        std::uint64_t one, std::uint64_t other) {
  std::array<bool, 3> is_read{};
  for (const exec::Op& op : program.ops) {
    if (op.action != exec::Action::special) continue;
    const auto special = exec::choice_of<exec::Special>(op);
    if (special == index) is_read[op.mode.variant] = true;
    // These, and the places in a cluster that come before them, tell threads apart too.
    if (special >= exec::Special::cluster && special <= exec::Special::warp) return "";
  }
  std::string unread;
  for (int axis = 0; axis < 3; ++axis) {
    if (exec::coordinates_of(one, extent)[axis] == exec::coordinates_of(other, extent)[axis]) continue;
    // A kernel that reads no axis may mean all to take part, as in a sum.
    if (is_read[axis] || is_read == std::array<bool, 3>{}) return "";
    const bool is_thread = index == exec::Special::thread;
    unread = fmt::format(
        "the {0} is {1} wide in {2}, but the kernel never reads {3}Idx.{2}, so these do the same work: use "
        "it in the index, or make the {0}'s {2} 1",
        is_thread ? "block" : "grid", extent[axis], "xyz"[axis], is_thread ? "thread" : "block");
  }
  return unread;
}

std::string fix_for(Conflict conflict, Distance distance, bool is_on_one_line) {
  if (conflict == Conflict::read_only)
    return "read it with a plain load, and not with __ldg or through a const __restrict__ pointer";
  if (conflict == Conflict::same_value) return "let one thread write it, or use an atomic";
  if (conflict == Conflict::no_acquire)
    return "call __threadfence() after reading the flag or taking the lock";
  if (conflict == Conflict::narrow_scope) return "use the atomic without _block, or with the device's scope";
  const std::string barrier = distance == Distance::same_warp    ? "__syncwarp(), or __syncthreads(),"
                              : distance == Distance::same_block ? "__syncthreads()"
                                                                 : "cluster.sync()";
  if (distance == Distance::other_block)
    return "use an atomic, give each element to one thread, or split the work into two launches; a flag or a "
           "lock needs __threadfence() on both sides";
  if (is_on_one_line)
    return fmt::format(
        "use an atomic, give each element to one thread, or put {} between reading and writing", barrier);
  return fmt::format("put {} between the two", barrier);
}

}  // namespace

void report_race(Findings& findings, const exec::Block& block, const exec::Warp& warp,
                 const exec::Access& access, const Race& race) {
  const exec::Job& job = block.job();
  const exec::Op& earlier = job.program.ops[race.earlier.op];
  const Severity severity = race.conflict >= Conflict::lockstep ? Severity::error : Severity::warning;
  const Epoch now{static_cast<std::uint32_t>(block.rank()), 0, static_cast<std::uint8_t>(warp.index),
                  static_cast<std::uint8_t>(block.cluster_rank())};
  const Distance distance = distance_between(race.earlier.epoch, now);
  // Triton gives an element to several threads of a program, each of which stores it.
  if (job.dialect == Dialect::triton && race.conflict == Conflict::same_value &&
      distance <= Distance::same_block)
    return;
  const bool earlier_writes = (race.earlier.traits & writes) != 0;
  // A read that came too early found nothing there.
  if (severity == Severity::error && !earlier_writes)
    findings.explain(FindingId::uninitialized_read, earlier);
  if (severity == Severity::error && earlier.action == exec::Action::atomic)
    findings.explain(FindingId::uninitialized_read, earlier);

  // The fix for the furthest threads also fixes the nearer.
  findings.add(
      block,
      {FindingId::race, access.op, warp.index, exec::lane_bit(race.lane), &earlier, severity,
       static_cast<int>(distance)},
      [&] {
        const std::uint64_t offset = access.offsets[race.lane];
        const ArrayName name = name_of(job, access.region, offset);
        const auto who = [&](std::uint32_t thread, std::uint64_t number) {
          if (job.dialect == Dialect::triton && distance == Distance::other_block)
            return "program " + position_in(job.shape.grid, number);
          const std::string text = "thread " + position_in(job.shape.block, thread);
          return distance >= Distance::same_cluster
                     ? text + " of block " + position_in(job.shape.grid, number)
                     : text;
        };
        const Finding here = findings.finding_at(access.op);
        const Finding there = findings.finding_at(earlier);
        const std::uint32_t earlier_thread = race.earlier.epoch.thread(race.earlier_lane);
        const std::uint64_t earlier_block = exec::block_at(job, race.earlier.epoch.block);
        const std::string axis = race.conflict != Conflict::plain && race.conflict != Conflict::same_value
                                     ? ""
                                 : distance >= Distance::same_cluster
                                     ? unread_axis(job.program, exec::Special::block, job.shape.grid,
                                                   block.number(), earlier_block)
                                     : unread_axis(job.program, exec::Special::thread, job.shape.block,
                                                   warp.thread(race.lane), earlier_thread);
        const exec::Agent agent = race.earlier.epoch.agent();
        if (race.conflict == Conflict::no_proxy_fence)
          return Message{"",
                         fmt::format("{} reads {}, which {} wrote with no proxy fence after it",
                                     subject_of(access.op.agent), name.element_at(offset),
                                     who(earlier_thread, earlier_block)),
                         "put fence.proxy.async between the writes and the barrier that follows them",
                         "it is written here",
                         name.label(),
                         static_cast<std::int64_t>(offset)};
        if (agent != exec::Agent::none && race.conflict == Conflict::plain &&
            distance != Distance::other_block)
          return Message{
              "",
              fmt::format("{} {} {} while {} may still be {} it", who(warp.thread(race.lane), block.number()),
                          verb_of(access.op, access.kind != exec::AccessKind::read), name.element_at(offset),
                          subject_of(agent), earlier_writes ? "writing" : "reading"),
              fmt::format("the thread that started it must first commit it and wait with {}, and then tell "
                          "the others by a barrier",
                          agent == exec::Agent::warpgroup ? "wgmma.wait_group"
                          : earlier_writes                ? "cp.async.bulk.wait_group"
                                                          : "cp.async.bulk.wait_group.read"),
              "it starts here",
              name.label(),
              static_cast<std::int64_t>(offset)};
        return Message{
            "",
            fmt::format("{} {} {} and {} {} it, {}", who(warp.thread(race.lane), block.number()),
                        verb_of(access.op, access.kind != exec::AccessKind::read), name.element_at(offset),
                        who(earlier_thread, earlier_block), verb_of(earlier, earlier_writes),
                        race.conflict == Conflict::read_only
                            ? "but the read-only cache does not see this launch's writes"
                            : "with nothing to order them" + remark_on(race.conflict)),
            axis.empty() ? fix_for(race.conflict, distance, here.place == there.place) : axis,
            earlier_writes ? "the other thread writes here" : "the other thread reads here",
            name.label(),
            static_cast<std::int64_t>(offset),
            axis.empty() && race.conflict == Conflict::plain && distance <= Distance::same_block
                ? Remedy::barrier
                : Remedy::none};
      });
}

}  // namespace warpfit::checks
