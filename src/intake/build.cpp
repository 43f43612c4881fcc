#include "intake/build.hpp"

#include <algorithm>
#include <thread>

#include "intake/launch_line.hpp"
#include "intake/nvcc.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace warpfit {
namespace {

bool is_binary(const fs::path& file) {
  return file.extension() == ".o" || file.extension() == ".a" || file.extension() == ".so";
}

bool is_header(const fs::path& file) {
  return file.extension() == ".cuh" || file.extension() == ".h" || file.extension() == ".hpp";
}

std::vector<std::string> flags_for(const Sources& sources, int capability) {
  std::vector<std::string> flags = sources.flags;
  const bool has_architecture = std::ranges::any_of(flags, [](const std::string& flag) {
    return flag.starts_with("-arch") || flag.starts_with("-gencode") ||
           flag.starts_with("--gpu-architecture") || flag.starts_with("--generate-code");
  });
  if (!has_architecture) flags.push_back(fmt::format("-arch=sm_{}", capability));
  return flags;
}

}  // namespace

std::vector<Unit> units_of(const Sources& sources, int capability) {
  const std::vector<std::string> flags = flags_for(sources, capability);
  std::vector<Unit> units;
  std::vector<fs::path> included;
  for (const fs::path& file : sources.files) {
    if (!sources.launch_line.empty() && (is_header(file) || file.extension() == ".cu")) {
      included.push_back(file);
    } else if (!is_binary(file)) {
      Unit& unit = units.emplace_back(Unit{file, flags});
      if (is_header(file)) unit.flags.insert(unit.flags.end(), {"-x", "cu"});
    }
  }
  if (!sources.launch_line.empty()) {
    units.push_back(
        {cached_text("launch.cu", launch_line_program(included, sources.launch_line, sources.lets)), flags});
  }
  return units;
}

fs::path build_program(const Sources& sources, int capability) {
  const std::vector<Unit> units = units_of(sources, capability);
  std::vector<fs::path> objects(units.size());
  parallel_for(units.size(), std::thread::hardware_concurrency(), [&](std::size_t index, std::size_t) {
    objects[index] = compile(units[index].file, "-c", units[index].flags);
  });
  std::ranges::copy_if(sources.files, std::back_inserter(objects), is_binary);
  try {
    return link(objects, flags_for(sources, capability));
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find("undefined reference to `main'") == std::string_view::npos) throw;
    throw InputError(
        "{} has no main. Say how to launch its kernel: --launch 'kernel<<<grid, block>>>(arguments)'",
        sources.files.front().string());
  }
}

}  // namespace warpfit
