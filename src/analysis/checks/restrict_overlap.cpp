// An address does not tell which parameter it came from. So where parameters share a buffer, the launch is
// tried with a copy of the buffer for each, and undone.
#include "analysis/checks/restrict_overlap.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "analysis/checks/footprint.hpp"
#include "exec/grid.hpp"

namespace warpfit::checks {
namespace {

struct PointerArgument {
  std::uint32_t place;  // among the bytes of the parameters
  const ptx::SourceName* name;
  exec::Allocation* buffer;
  std::uint64_t offset;
  bool is_restricted;
  exec::Allocation* copy = nullptr;

  bool may_conflict(const PointerArgument& other) const {
    return place != other.place && buffer == other.buffer && (is_restricted || other.is_restricted);
  }
};

std::vector<PointerArgument> sharing_a_buffer(const exec::Job& job, const std::set<std::string>& restricted) {
  std::vector<PointerArgument> all;
  for (const auto& [place, variable] : job.program.kernel.parameters) {
    std::uint64_t address = 0;
    if (variable->pointers.size() != 1 || variable->bytes != sizeof address) continue;
    std::memcpy(&address, &job.parameters[place], sizeof address);
    const ptx::SourceName& name = variable->pointers[0].target;
    if (exec::Allocation* const buffer = job.memory.holding(address))
      all.push_back({place, &name, buffer, address - buffer->address, restricted.contains(name.name)});
  }
  std::vector<PointerArgument> sharing;
  std::ranges::copy_if(all, std::back_inserter(sharing), [&](const PointerArgument& own) {
    return std::ranges::any_of(all, [&](const PointerArgument& other) { return own.may_conflict(other); });
  });
  return sharing;
}

class FootprintAlone final : public exec::ObserverFactory {
 public:
  void start() override { footprint.clear(); }
  exec::Observers observers_for(exec::Block& /*block*/) override {
    exec::Observers observers;
    observers.push_back(footprint.observer());
    return observers;
  }

  Footprint footprint;
};

Finding overlap_of(const PointerArgument& one, const PointerArgument& other, std::uint64_t offset) {
  const auto element = [&](const PointerArgument& own) {
    const std::int64_t bytes = std::max<std::int64_t>(own.name->element_bytes, 1);
    return fmt::format("`{}[{}]`", own.name->name, static_cast<std::int64_t>(offset - own.offset) / bytes);
  };
  return {
      FindingId::restrict_overlap, Severity::warning,
      fmt::format("`{}` is __restrict__, but {} is {}, and the kernel writes it",
                  (one.is_restricted ? one : other).name->name, element(one), element(other)),
      "pass buffers that do not overlap, or remove __restrict__ from both, since the compiler may reorder "
      "their accesses"};
}

}  // namespace

std::vector<Finding> RestrictOverlap::check(const exec::Job& job, const std::set<std::string>& restricted) {
  constexpr std::size_t most_tries = 4;
  constexpr std::uint64_t most_bytes = 2ULL << 30;
  // A loop from one of the pointers to another no longer ends.
  constexpr std::uint64_t most_instructions = 20'000'000;
  std::vector<PointerArgument> pointers = sharing_a_buffer(job, restricted);
  std::vector<std::uint64_t> distances;
  std::uint64_t bytes = 0;
  for (const PointerArgument& own : pointers) {
    distances.insert(distances.end(), {own.place, own.offset - pointers[0].offset});
    bytes += own.buffer->bytes;
  }
  if (pointers.empty() || bytes > most_bytes || job.grid_workspace != 0 || job.program.has_heap_call ||
      tried_[&job.program].size() == most_tries || !tried_[&job.program].insert(distances).second)
    return {};

  exec::Journal journal;
  exec::Job trial = job;
  std::tie(trial.journal, trial.is_trial) = std::pair(&journal, true);
  trial.instruction_limit = std::min(job.instruction_limit, most_instructions);
  for (PointerArgument& own : pointers) {
    own.copy = &job.memory.allocate(exec::Placement::device, own.buffer->bytes);
    std::memcpy(own.copy->data, own.buffer->data, own.buffer->bytes);
    const std::uint64_t address = own.copy->address + own.offset;
    std::memcpy(&trial.parameters[own.place], &address, sizeof address);
  }
  FootprintAlone observed;
  const bool has_ended = !exec::run_grid(trial, observed).stop;
  journal.undo();

  std::vector<Finding> findings;
  for (const PointerArgument& one : pointers) {
    for (const PointerArgument& other : pointers) {
      if (!has_ended || one.place > other.place || !one.may_conflict(other)) continue;
      if (const auto offset = observed.footprint.first_conflict(*one.copy, *other.copy))
        findings.push_back(overlap_of(one, other, *offset));
    }
  }
  for (const PointerArgument& own : pointers) job.memory.release(*own.copy);
  return findings;
}

}  // namespace warpfit::checks
