#pragma once

#include <functional>
#include <unordered_map>

#include "analysis/checks/accesses.hpp"
#include "analysis/checks/vector_clock.hpp"
#include "core/finding.hpp"

namespace warpfit::checks {

// A command's place in the order of all commands. A timeline is a stream, or a branch of a graph in one.
struct Step {
  bool is_before(const VectorClock& clock) const { return clock.at(timeline) >= time; }
  bool is_on_host() const { return timeline == 0; }

  std::uint64_t timeline = 0;
  std::uint32_t time = 0;
  VectorClock known{};             // what has ended when it starts, and itself
  std::uint32_t previous = 0;      // the time of the command before it on its timeline
  std::uint32_t graph_launch = 0;  // the time of the one that it is part of, or 0
  bool is_on_legacy_stream = false;
};

// Whoever touches memory: a command, or the host.
struct Actor {
  enum class Kind : std::uint8_t { kernel, copy, staged_copy, fill, allocation, free, unmap, host, library };

  Kind kind;
  Step step;
  SourceLine site{};
  std::string name{};    // of a kernel, or of a library's function
  bool signals = false;  // it has a fence, so what it stores atomically may be a flag
  bool signals_host = false;
};

// As a finding names it.
std::string title_of(const Actor& actor);

// What the host may do to a page with no race.
enum class HostRights : std::uint8_t { none, read, read_and_write };

// stream-race. It remembers the bytes that each command touched, until the host has waited for it.
class StreamRaces {
 public:
  // Says what the source calls a place in a buffer: "element 3 of `x`".
  using Namer = std::function<std::string(const exec::Allocation&, std::uint64_t offset)>;

  explicit StreamRaces(std::function<void(const Finding&)> report) : report_(std::move(report)) {}

  void add(const Actor& actor, const Accesses& accesses, const Namer& name = {});
  // Of a launch that may start before the one before it ends: those made before it waited.
  void check_early(const Actor& actor, const Accesses& accesses, const Namer& name);
  // These two are for stream-ordered memory.
  void add_allocation(const Actor& actor, const exec::Allocation& allocation);
  void check_free(const Actor& actor, const exec::Allocation& allocation);
  // Also forgets what touched the range.
  void check_unmap(const Actor& actor, const exec::Allocation& allocation, std::uint64_t address,
                   std::uint64_t bytes);
  void forget(const exec::Allocation& allocation) { buffers_.erase(allocation.serial); }

  // True for a race. `site` is asked only then, since it is slow.
  bool check_host(const VectorClock& known, const Accesses& accesses,
                  const std::function<SourceLine()>& site);
  HostRights rights_of_host(const exec::Allocation& allocation, std::uint64_t page) const;

  // All that is submitted from now on comes after this.
  const VectorClock& settled() const { return settled_; }
  void settle(const VectorClock& clock) { settled_ |= clock; }
  // Drops what is settled, as it is met. Not while commands wait that were submitted before it was.
  void allow_pruning(bool is_allowed) { may_prune_ = is_allowed; }

 private:
  struct Entry {
    std::shared_ptr<const Actor> actor;
    Touch touch;
    PageBytes bytes;
  };

  struct History {
    std::shared_ptr<const Actor> allocation;
    std::unordered_map<std::uint64_t, std::vector<Entry>> pages;
  };

  class Reporter;

  const std::vector<Entry>& entries_of(const exec::Allocation& allocation, std::uint64_t page) const;

  std::function<void(const Finding&)> report_;
  std::unordered_map<std::uint64_t, History> buffers_;  // by serial
  VectorClock settled_;
  bool may_prune_ = true;
};

}  // namespace warpfit::checks
