#include "vgpu/skipping.hpp"

#include <algorithm>
#include <cstring>

#include "core/signature.hpp"
#include "vgpu/gpu.hpp"

namespace warpfit::vgpu {
namespace {

using Reached = std::set<exec::Allocation*>;

// Like a conservative collector: every word that could be a pointer is taken for one.
void reach_from(std::span<const std::byte> bytes, Reached& reached) {
  // Tables of pointers are small, and reading through all the data would be slow. A sampled run does this for
  // every launch that it skips, so it reads less, even of a variable.
  const bool is_sampled = gpu().sampling.is_on();
  const std::uint64_t largest_table = is_sampled ? 1 << 12 : 1 << 20;
  if (is_sampled) bytes = bytes.first(std::min(bytes.size(), largest_table));
  for (std::vector unread{bytes}; !unread.empty();) {
    bytes = unread.back();
    unread.pop_back();
    for (std::uint64_t offset = 0, word = 0; offset + sizeof word <= bytes.size(); offset += sizeof word) {
      std::memcpy(&word, &bytes[offset], sizeof word);
      if (exec::Allocation* const target = gpu().memory.holding(word);
          target != nullptr && reached.insert(target).second)
        unread.emplace_back(target->data, std::min(target->bytes, largest_table));
    }
  }
}

bool points_to_constant_numbers(const std::string& type) {
  return type.ends_with(" const*") &&
         std::ranges::any_of(std::array{"float", "double", "int", "unsigned", "long", "short", "char",
                                        "signed", "__half", "__nv_"},
                             [&](const char* start) { return type.starts_with(start); }) &&
         std::ranges::count(type, '*') == 1;
}

Reached reach_of(const KernelLaunch& launch, bool only_outputs) {
  const std::vector<std::string> types = parse_signature(launch.kernel->symbol).parameters;
  const std::vector<ptx::Parameter>& parameters = launch.kernel->program->kernel.parameters;
  Reached reached;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (only_outputs && types.size() == parameters.size() && points_to_constant_numbers(types[index]))
      continue;
    reach_from(
        std::span(launch.parameters).subspan(parameters[index].offset, parameters[index].variable->bytes),
        reached);
  }
  for (const ptx::Variable& variable : launch.kernel->image->module->variables) {
    const auto placed = launch.kernel->variables.find(std::string(variable.name));
    if (placed == launch.kernel->variables.end() || variable.name.starts_with('$')) continue;
    exec::Allocation* const allocation = gpu().memory.holding(placed->second);
    if (allocation == nullptr) continue;
    reach_from({allocation->data, allocation->bytes}, reached);
    if (variable.space == ptx::Space::global) reached.insert(allocation);
  }
  return reached;
}

}  // namespace

void mark_unknown(exec::Allocation& allocation) {
  allocation.is_unknown = gpu().has_unknown_memory = true;
  allocation.written.mark(0, allocation.bytes);
  if (allocation.is_on_host()) gpu().log.doubt_host();
}

void mark_outputs_unknown(const KernelLaunch& launch) {
  for (exec::Allocation* const allocation : reach_of(launch, true)) mark_unknown(*allocation);
}

bool has_unknown_input(const KernelLaunch& launch) {
  return gpu().has_unknown_memory &&
         std::ranges::any_of(reach_of(launch, false), &exec::Allocation::is_unknown);
}

void skip_call(const std::string& name, std::span<const std::uint64_t> words, bool is_library) {
  VirtualGpu& state = gpu();
  const std::string use = "the program uses " + name + ", which warpfit cannot run without a GPU";
  // Only a check can do without the results.
  if (!state.request.checks) end_program(use + "; nothing after that was checked");
  state.log.add_problem(
      use + (is_library ? "; the call was skipped" : "; the call fails with cudaErrorNotSupported"));
  state.log.doubt_host();
  Reached reached;
  reach_from(std::as_bytes(words), reached);
  for (exec::Allocation* const allocation : reached) {
    mark_unknown(*allocation);
    if (is_library) state.lent.insert(allocation->address);
  }
  for (const std::uint64_t address : is_library ? state.lent : std::set<std::uint64_t>()) {
    if (exec::Allocation* const allocation = state.memory.holding(address)) mark_unknown(*allocation);
  }
}

void not_covered(const std::string& what) {
  std::vector<std::uint64_t> everything;
  for (const exec::Allocation* const allocation : gpu().memory.live_allocations())
    everything.push_back(allocation->address);
  skip_call(what, everything, false);
  throw reported(Status::not_supported);
}

}  // namespace warpfit::vgpu
