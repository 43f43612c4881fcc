#pragma once

#include "analysis/checks/findings.hpp"
#include "analysis/checks/happens_before.hpp"

namespace warpfit::checks {

// race, between an access to a block's shared memory by another block, and that block's start or end.
class PeerLifetime {
 public:
  PeerLifetime(const exec::Block& owner, Findings& findings) : owner_(owner), findings_(findings) {}

  void start();
  // By the owner's own threads.
  void note_own(const exec::Access& access);
  void note_barrier_passed();
  // `order` is the visitor's.
  void note_visit(const exec::Block& visitor, const HappensBefore& order, const exec::Warp& warp,
                  const exec::Access& access);
  // `known` is what any thread of the owner has heard of.
  void end(const VectorClock& known);

 private:
  // The last access of a thread. Whatever comes after it comes after its earlier ones.
  struct Visit {
    const exec::Op* op = nullptr;
    const ptx::Object* array = nullptr;
    Epoch epoch{};
    std::uint32_t phase = 0;  // of the cluster's barrier, which cannot complete before it
    std::uint32_t place = 0;
    std::uint64_t number = 0;
    bool writes = false;
  };

  void report(const Visit& visit, int lane, bool is_early) const;

  const exec::Block& owner_;
  Findings& findings_;
  std::vector<Visit> visits_;  // by rank in the cluster, and thread
  std::uint64_t visit_count_ = 0;
  std::unordered_map<std::uint32_t, std::uint64_t> polled_after_;  // by place: this many visits
  std::uint32_t phases_passed_ = 0;
};

}  // namespace warpfit::checks
