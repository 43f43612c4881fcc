#pragma once

#include "analysis/checks/findings.hpp"
#include "analysis/checks/shadow_memory.hpp"

namespace warpfit::checks {

enum class Distance : std::uint8_t { same_warp, same_block, same_cluster, other_block };

// Above the clarity of any other race between the same lines, which is its distance.
inline constexpr int clearest_race = 4;

// What it would be if two accesses to one place were not ordered.
enum class Conflict : std::uint8_t {
  none,
  no_proxy_fence,  // these four are warnings; this one is for accesses that are ordered
  same_value,
  both_volatile,
  no_acquire,
  lockstep,  // volatile, as in code that counts on the lanes of a warp moving together
  narrow_scope,
  read_only,  // a race even where they are ordered
  plain,
};

inline Distance distance_between(const Epoch& one, const Epoch& other) {
  if (one.block == other.block) return one.warp != other.warp ? Distance::same_block : Distance::same_warp;
  return one.block - one.cluster_rank == other.block - other.cluster_rank ? Distance::same_cluster
                                                                          : Distance::other_block;
}

inline Conflict conflict_between(unsigned one, unsigned other, Distance distance, bool is_shared) {
  constexpr unsigned strong = is_volatile | is_atomic;
  const unsigned either = one | other;
  if ((either & writes) == 0) return Conflict::none;
  if ((one & strong) == 0 || (other & strong) == 0) return Conflict::plain;
  if ((distance >= Distance::same_cluster && (either & is_block_scoped) != 0) ||
      (distance == Distance::other_block && (either & is_cluster_scoped) != 0))
    return Conflict::narrow_scope;
  // The memory model orders nothing between these, but allows them. That is meant only for flags and
  // counters.
  if ((either & is_volatile) == 0 || (either & polls) != 0) return Conflict::none;
  if ((either & is_atomic) != 0)
    return (one & other & writes) == 0 || (either & may_signal) != 0 ? Conflict::none
                                                                     : Conflict::both_volatile;
  const bool is_near = is_shared || distance == Distance::same_warp;
  return is_near && (either & may_signal) == 0 ? Conflict::lockstep : Conflict::both_volatile;
}

struct Race {
  Conflict conflict = Conflict::none;
  AccessRecord earlier{};
  int earlier_lane = 0;
  int lane = 0;
};

void report_race(Findings& findings, const exec::Block& block, const exec::Warp& warp,
                 const exec::Access& access, const Race& race);

}  // namespace warpfit::checks
