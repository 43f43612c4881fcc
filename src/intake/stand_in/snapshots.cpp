#include "intake/stand_in/snapshots.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "launch/capture.hpp"

namespace warpfit::stand_in {

std::string Snapshots::store(std::string_view content, const char* extension) const {
  std::string name =
      fmt::format("{:016x}-{}{}", std::hash<std::string_view>()(content), content.size(), extension);
  if (const fs::path file = blob_path(directory_, name); !fs::exists(file)) write_file(file, content);
  return name;
}

// Like a conservative collector: every word that could be a pointer is taken for one.
std::vector<Buffer> Snapshots::reachable(const Kernel& kernel, const std::vector<Argument>& arguments) const {
  std::map<std::uint64_t, Buffer> found;
  std::vector<const cpu::Allocation*> unread;
  const auto reach = [&](const cpu::Allocation* allocation, const std::string& symbol) {
    if (allocation == nullptr || allocation->is_freed || allocation->bytes == 0) return;
    const MemoryKind kind = symbol.empty() ? MemoryKind::device : MemoryKind::variable;
    if (found.try_emplace(allocation->address, Buffer{allocation->address, allocation->bytes, kind, symbol})
            .second)
      unread.push_back(allocation);
  };
  for (const auto& [symbol, address] : modules_.variables_of(kernel)) reach(memory_.near(address), symbol);
  for_each_word(arguments,
                [&](std::size_t, std::size_t, std::uint64_t word) { reach(memory_.near(word), ""); });
  while (!unread.empty()) {
    const cpu::Allocation& allocation = *unread.back();
    unread.pop_back();
    const std::string_view content(reinterpret_cast<const char*>(allocation.data), allocation.bytes);
    for (std::uint64_t offset = 0; offset < content.size(); offset += chunk_bytes)
      found.at(allocation.address).before.push_back(store(content.substr(offset, chunk_bytes), ""));
    for (std::uint64_t offset = 0, word = 0; offset + sizeof word <= content.size(); offset += sizeof word) {
      std::memcpy(&word, &content[offset], sizeof word);
      if (const cpu::Allocation* target = memory_.holding(word)) reach(target, "");
    }
  }
  std::vector<Buffer> buffers;
  buffers.reserve(found.size());
  for (auto& [address, buffer] : found) buffers.push_back(std::move(buffer));
  return buffers;
}

void Snapshots::consider(const Kernel& kernel, const Shape& shape, const std::vector<std::byte>& parameters,
                         bool is_cooperative) {
  const Quota::Want want = quota_.want(kernel.symbol, shape);
  if (want == Quota::Want::nothing) return;
  std::vector<Argument> arguments;
  for (const ptx::Parameter& parameter : kernel.program->kernel.parameters) {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(&parameters[parameter.offset]);
    arguments.emplace_back(first, first + parameter.variable->bytes);
  }
  std::vector<Argument> scalars = arguments;
  for_each_word(arguments, [&](std::size_t index, std::size_t offset, std::uint64_t word) {
    if (memory_.near(word) != nullptr) set_word(scalars[index], offset, 0);
  });
  if (want == Quota::Want::other_arguments && !quota_.differs(kernel.symbol, shape, scalars)) return;

  Launch launch{.symbol = kernel.symbol,
                .shape = shape,
                .cooperative = is_cooperative,
                .resources = kernel.resources,
                .gpu = "CPU",
                .capability = kernel.image->module->target};
  if (want == Quota::Want::too_many_shapes) {
    launch.obstacle = quota_.why_passed_over();
  } else {
    launch.snapshots.push_back({.arguments = arguments,
                                .buffers = reachable(kernel, arguments),
                                .ptx = store(kernel.image->module->text, ".ptx")});
    quota_.taken(kernel.symbol, shape, std::move(scalars));
  }
  write_part(directory_, fmt::format("{}-{:08}", getpid(), parts_++), {launch});
}

}  // namespace warpfit::stand_in
