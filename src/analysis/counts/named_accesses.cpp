#include "analysis/counts/named_accesses.hpp"

#include <algorithm>

#include "core/signature.hpp"

namespace warpfit::counts {
namespace {

std::vector<SourceLine> places_of(const ptx::Kernel& kernel, const exec::Op& op,
                                  const std::vector<std::string>& library_roots) {
  std::vector<SourceLine> places;
  for (std::uint32_t at = op.source->place; places.empty() || at != 0;) {
    const ptx::Place& place = kernel.own_place(at, library_roots);
    places.push_back({std::string(place.file), place.line});
    at = place.caller;
  }
  return places;
}

// Without the function or namespace that holds it.
std::string plain_name(std::string_view symbol) {
  const std::string full = parse_signature(std::string(symbol)).full;
  return full.substr(full.rfind(':') + 1);
}

// Of several pointers into one buffer, the nearest below is the likely one.
int argument_for(const exec::Job& job, std::uint64_t address) {
  int nearest = -1;
  std::uint64_t least_distance = ~std::uint64_t{0};
  for (int index = 0; const ptx::Parameter& parameter : job.program.kernel.parameters) {
    std::uint64_t pointer = 0;
    if (parameter.variable->bytes == sizeof pointer)
      std::memcpy(&pointer, &job.parameters[parameter.offset], sizeof pointer);
    if (job.memory.near(pointer) == job.memory.near(address) && address - pointer < least_distance)
      std::tie(nearest, least_distance) = std::pair(index, address - pointer);
    ++index;
  }
  return nearest;
}

bool is_wasteful(const Counts& counts) {
  return counts.sectors > 1.25 * counts.ideal_sectors || counts.wavefronts > counts.ideal_wavefronts;
}

}  // namespace

std::vector<AccessCounts> named_accesses(const exec::Job& job, const std::vector<Counts>& ops,
                                         const std::vector<Aim>& aims,
                                         const std::vector<std::string>& library_roots) {
  std::vector<AccessCounts> accesses;
  for (std::size_t index = 0; index < ops.size(); ++index) {
    const exec::Op& op = job.program.ops[index];
    const Aim& aim = aims[index];
    if (ops[index].requests + ops[index].shared_requests == 0) continue;
    AccessCounts own{.places = places_of(job.program.kernel, op, library_roots),
                     .kind = op.action == exec::Action::store    ? "store"
                             : op.action == exec::Action::atomic ? "atomic"
                                                                 : "load",
                     .array = "",
                     .bytes = op.bytes};
    if (aim.least_stride == aim.most_stride) own.stride = aim.least_stride;
    if (aim.shared != nullptr) {
      own.array = plain_name(aim.shared->symbol.empty() ? aim.shared->source.name : aim.shared->symbol);
    } else if (const exec::Allocation* const allocation = job.memory.near(aim.address)) {
      own.array = plain_name(allocation->source.name);
      own.argument = argument_for(job, aim.address);
    }
    const auto same = std::ranges::find_if(accesses, [&](const AccessCounts& other) {
      return std::tie(other.places, other.kind, other.array, other.argument, other.stride) ==
                 std::tie(own.places, own.kind, own.array, own.argument, own.stride) &&
             is_wasteful(other.counts) == is_wasteful(ops[index]);
    });
    (same != accesses.end() ? *same : accesses.emplace_back(std::move(own))).counts.add(ops[index]);
  }
  return accesses;
}

}  // namespace warpfit::counts
