#include "analysis/checks/stream_races.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "support/text.hpp"

namespace warpfit::checks {
namespace {

using ActorKind = Actor::Kind;

bool clash(Touch one, Touch other) {
  return (is_write(one) || is_write(other)) && !(is_atomic_touch(one) && is_atomic_touch(other));
}

// Whether all that clashes with `earlier` clashes with `later` too.
bool stands_for(Touch later, Touch earlier) { return later == Touch::write || later == earlier; }

const char* verb_for(Touch touch) {
  return touch == Touch::atomic_write ? "updates" : is_write(touch) ? "writes" : "reads";
}

std::string missing_call(const Actor& later, const Actor& earlier) {
  if (later.step.is_on_host())
    return "call cudaStreamSynchronize on that command's stream, or cudaDeviceSynchronize, before this line";
  if (later.step.timeline == earlier.step.timeline)
    return "call cudaGridDependencySynchronize() before the kernel first touches that memory";
  if (later.step.graph_launch != 0 && later.step.graph_launch == earlier.step.graph_launch)
    return "add an edge between the two nodes; in a capture, cudaEventRecord and cudaStreamWaitEvent make "
           "one";
  return fmt::format(
      "{}call cudaEventRecord after the other command and cudaStreamWaitEvent before this one, or put both "
      "on one stream",
      later.step.is_on_legacy_stream || earlier.step.is_on_legacy_stream
          ? "the default stream orders only the blocking streams of its own device: "
          : "");
}

}  // namespace

std::string title_of(const Actor& actor) {
  constexpr std::array titles{"the kernel",    "a copy", "a copy",     "a fill",
                              "an allocation", "a free", "cuMemUnmap", "the host"};
  if (actor.kind == ActorKind::library) return actor.name;
  return actor.kind == ActorKind::kernel ? fmt::format("the kernel `{}`", actor.name)
                                         : titles[static_cast<int>(actor.kind)];
}

// Tells of each earlier command once.
class StreamRaces::Reporter {
 public:
  Reporter(const StreamRaces& races, Actor later, Namer name = {})
      : later(std::move(later)), races_(races), name_(std::move(name)) {}

  void tell(const Actor& earlier, Touch earlier_touch, const exec::Allocation& allocation,
            std::uint64_t address, Touch touch) {
    if (!told_.insert(earlier.site).second) return;
    const std::uint64_t offset = address - allocation.address;
    const std::string buffer = allocation.source.name.empty()
                                   ? "a buffer of " + count_of(allocation.bytes, "byte")
                                   : fmt::format("`{}`", allocation.source.name);
    const std::string what =
        later.kind == ActorKind::free
            ? "this call frees " + buffer
            : fmt::format("{} {} {}", title_of(later),
                          later.kind == ActorKind::unmap ? "takes away" : verb_for(touch),
                          name_ ? name_(allocation, offset) : fmt::format("byte {} of {}", offset, buffer));
    // cudaMemcpy returns once pageable memory is staged, and the rest is over in a moment.
    Finding finding{FindingId::stream_race,
                    earlier.kind == ActorKind::staged_copy ? Severity::warning : Severity::error,
                    earlier.kind == ActorKind::allocation
                        ? what + ", which another stream may not have allocated yet"
                        : fmt::format("{} while {} may still be {} it", what, title_of(earlier),
                                      is_write(earlier_touch) ? "writing" : "reading"),
                    missing_call(later, earlier), later.site};
    finding.other = earlier.site;
    finding.other_role = "nothing waits for this command";
    finding.offset = static_cast<std::int64_t>(offset);
    if (later.step.graph_launch == 0 && later.step.timeline != earlier.step.timeline)
      finding.remedy = Remedy::wait_for_stream;
    races_.report_(finding);
  }

  Actor later;

 private:
  const StreamRaces& races_;
  Namer name_;
  std::set<SourceLine> told_;
};

const std::vector<StreamRaces::Entry>& StreamRaces::entries_of(const exec::Allocation& allocation,
                                                               std::uint64_t page) const {
  static const auto& none = *new std::vector<Entry>;
  const auto buffer = buffers_.find(allocation.serial);
  if (buffer == buffers_.end()) return none;
  const auto found = buffer->second.pages.find(page);
  return found == buffer->second.pages.end() ? none : found->second;
}

void StreamRaces::add(const Actor& actor, const Accesses& accesses, const Namer& name) {
  VectorClock known = actor.step.known;
  for (const PageAccess& access : accesses) {
    if (!is_atomic_touch(access.touch)) continue;
    // A kernel that reads another's flag is taken to have waited for it.
    for (const Entry& entry : entries_of(*access.allocation, access.page)) {
      if (entry.touch != Touch::atomic_write || !entry.actor->signals || entry.actor->step.is_before(known) ||
          !entry.bytes.first_shared_with(access.bytes))
        continue;
      known |= entry.actor->step.known;
      settle(entry.actor->step.known);
    }
  }
  const auto own = std::make_shared<const Actor>(actor);
  Reporter reporter(*this, actor, name);
  for (const PageAccess& access : accesses) {
    if (access.allocation->is_freed) continue;
    History& history = buffers_[access.allocation->serial];
    const std::uint64_t start = access.page * page_bytes;
    if (history.allocation && !history.allocation->step.is_before(known))
      reporter.tell(*history.allocation, Touch::write, *access.allocation, start + access.bytes.first(),
                    access.touch);
    std::vector<Entry>& entries = history.pages[access.page];
    for (Entry& entry : entries) {
      const std::optional<std::uint32_t> byte = entry.bytes.first_shared_with(access.bytes);
      if (!byte) continue;
      if (!entry.actor->step.is_before(known)) {
        if (clash(entry.touch, access.touch))
          reporter.tell(*entry.actor, entry.touch, *access.allocation, start + *byte, access.touch);
      } else if (stands_for(access.touch, entry.touch) && entry.actor != own) {
        entry.bytes.remove(access.bytes);
      }
      if (may_prune_ && entry.actor->step.is_before(settled_)) entry.bytes = {};
    }
    std::erase_if(entries, [](const Entry& entry) { return entry.bytes.is_empty(); });
    entries.push_back({own, access.touch, access.bytes});
  }
}

void StreamRaces::check_early(const Actor& actor, const Accesses& accesses, const Namer& name) {
  Reporter reporter(*this, actor, name);
  for (const PageAccess& access : accesses) {
    for (const Entry& entry : entries_of(*access.allocation, access.page)) {
      const Step& step = entry.actor->step;
      // The other kernel may well have finished reading before it let this one start.
      if (step.timeline != actor.step.timeline || step.time != actor.step.previous ||
          step.is_before(settled_) || entry.actor->kind != ActorKind::kernel || !is_write(entry.touch) ||
          !clash(entry.touch, access.touch))
        continue;
      if (const auto byte = entry.bytes.first_shared_with(access.bytes))
        reporter.tell(*entry.actor, entry.touch, *access.allocation, access.page * page_bytes + *byte,
                      access.touch);
    }
  }
}

void StreamRaces::add_allocation(const Actor& actor, const exec::Allocation& allocation) {
  buffers_[allocation.serial].allocation = std::make_shared<const Actor>(actor);
}

void StreamRaces::check_free(const Actor& actor, const exec::Allocation& allocation) {
  const History& history = buffers_[allocation.serial];
  Reporter reporter(*this, actor);
  const auto check = [&](const Actor& earlier, Touch touch) {
    if (!earlier.step.is_before(actor.step.known))
      reporter.tell(earlier, touch, allocation, allocation.address, Touch::write);
  };
  if (history.allocation) check(*history.allocation, Touch::write);
  for (const auto& [page, entries] : history.pages) {
    for (const Entry& entry : entries) check(*entry.actor, entry.touch);
  }
}

void StreamRaces::check_unmap(const Actor& actor, const exec::Allocation& allocation, std::uint64_t address,
                              std::uint64_t bytes) {
  auto& pages = buffers_[allocation.serial].pages;
  Reporter reporter(*this, actor);
  for (std::uint64_t page = address / page_bytes; page < (address + bytes) / page_bytes; ++page) {
    const auto gone = pages.extract(page);
    if (gone.empty()) continue;
    for (const Entry& entry : gone.mapped()) {
      if (!entry.bytes.is_empty() && !entry.actor->step.is_before(actor.step.known))
        reporter.tell(*entry.actor, entry.touch, allocation, page * page_bytes + entry.bytes.first(),
                      Touch::write);
    }
  }
}

bool StreamRaces::check_host(const VectorClock& known, const Accesses& accesses,
                             const std::function<SourceLine()>& site) {
  Actor host{ActorKind::host, {}, {}};
  std::optional<Reporter> reporter;
  for (const PageAccess& access : accesses) {
    for (const Entry& entry : entries_of(*access.allocation, access.page)) {
      const Actor& earlier = *entry.actor;
      const std::optional<std::uint32_t> byte = entry.bytes.first_shared_with(access.bytes);
      if (!byte || !clash(entry.touch, access.touch) || earlier.step.is_before(settled_) ||
          earlier.step.is_before(known))
        continue;
      if (is_atomic_touch(entry.touch) && earlier.signals_host) {
        // The host is taken to have waited for a kernel whose flag it reads.
        if (is_write(entry.touch)) settle(earlier.step.known);
        continue;
      }
      if (!reporter) {
        host.site = site();
        reporter.emplace(*this, host);
      }
      reporter->tell(earlier, entry.touch, *access.allocation, access.page * page_bytes + *byte,
                     access.touch);
    }
  }
  return reporter.has_value();
}

HostRights StreamRaces::rights_of_host(const exec::Allocation& allocation, std::uint64_t page) const {
  HostRights rights = HostRights::read_and_write;
  for (const Entry& entry : entries_of(allocation, page)) {
    if (!entry.actor->step.is_before(settled_))
      rights = std::min(rights, is_write(entry.touch) ? HostRights::none : HostRights::read);
  }
  return rights;
}

}  // namespace warpfit::checks
