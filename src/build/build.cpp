#include "build/build.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <thread>

#include "build/file_kinds.hpp"
#include "build/launch_line.hpp"
#include "build/nvcc.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace warpfit {
namespace {

Unit unit_for(const Sources& sources, std::size_t index, const Flags& common) {
  Unit unit{sources.files[index], sources.own_flags.empty() ? Flags{} : sources.own_flags[index]};
  // The first -I and the last -D win, and both should be those of the command line.
  Flags searched_first;
  with_paths(common, [&](const PathFlag& flag) {
    if (flag.name == "-I" && !unit.flags.empty())
      searched_first.insert(searched_first.end(), {flag.name, flag.path});
  });
  unit.flags.insert(unit.flags.begin(), searched_first.begin(), searched_first.end());
  unit.flags.insert(unit.flags.end(), common.begin(), common.end());

  const FileKind kind = kind_of(unit.file);
  const std::string extension = unit.file.extension().string();
  // nvcc knows no header and no capitals.
  if (std::ranges::count(unit.flags, "-x") == 0 &&
      (kind == FileKind::header || extension != boost::to_lower_copy(extension)))
    unit.flags.insert(unit.flags.end(), {"-x", kind == FileKind::host ? "c++" : "cu"});
  return unit;
}

}  // namespace

std::vector<std::string> flags_for(const Sources& sources, int capability) {
  std::vector<std::string> flags = sources.flags;
  const bool has_architecture = std::ranges::any_of(flags, [](const std::string& flag) {
    return flag.starts_with("-arch") || flag.starts_with("-gencode") ||
           flag.starts_with("--gpu-architecture") || flag.starts_with("--generate-code");
  });
  if (!has_architecture) flags.push_back(fmt::format("-arch=sm_{}", capability));
  return flags;
}

bool is_cuda(const Unit& unit) {
  const auto language = std::ranges::find(unit.flags, "-x");
  return language == unit.flags.end() ? kind_of(unit.file) == FileKind::cuda : language[1] == "cu";
}

std::vector<Unit> units_of(const Sources& sources, int capability) {
  const Flags common = flags_for(sources, capability);
  std::vector<Unit> units;
  std::vector<fs::path> included;
  Flags line_flags = common;
  for (std::size_t index = 0; index < sources.files.size(); ++index) {
    if (is_binary(sources.files[index])) continue;
    Unit unit = unit_for(sources, index, common);
    if (kind_of(unit.file) == FileKind::ptx) {
      included.push_back(unit.file);
      continue;
    }
    if (sources.launch_line.empty() || !is_cuda(unit)) {
      units.push_back(std::move(unit));
      continue;
    }
    if (included.empty()) line_flags = without_language(unit.flags);
    included.push_back(unit.file);
  }
  if (!sources.launch_line.empty()) {
    units.push_back(
        {cached_text("launch.cu", launch_line_program(included, sources.launch_line, sources.lets)),
         line_flags});
  }
  return units;
}

void refuse_without_main(const Sources& sources) {
  throw InputError(
      "{} has no main. Say how to launch its kernel: --launch 'kernel<<<grid, block>>>(arguments)'",
      sources.files.front().string());
}

fs::path build_program(const Sources& sources, int capability) {
  const std::vector<Unit> units = units_of(sources, capability);
  if (units.empty() && kind_of(sources.files.front()) == FileKind::ptx) refuse_without_main(sources);
  std::vector<fs::path> objects(units.size());
  parallel_for(units.size(), std::thread::hardware_concurrency(), [&](std::size_t index, std::size_t) {
    objects[index] = compile(units[index].file, "-c", units[index].flags);
  });
  std::ranges::copy_if(sources.files, std::back_inserter(objects), is_binary);
  try {
    return link(objects, flags_for(sources, capability));
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find("undefined reference to `main'") == std::string_view::npos) throw;
    refuse_without_main(sources);
  }
}

}  // namespace warpfit
