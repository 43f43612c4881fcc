#include "build/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <sstream>
#include <thread>
#include <utility>

#include "build/build.hpp"
#include "build/file_kinds.hpp"
#include "build/nvcc.hpp"
#include "ptx/own_lines.hpp"
#include "support/digest.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

void read_launch_bounds(const std::string& ptx, const std::string& symbol, Resources& resources) {
  static const std::regex most_threads(R"(\.(?:maxntid|reqntid) ([0-9, ]+))");
  static const std::regex least_blocks(R"(\.minnctapersm ([0-9]+))");
  const std::size_t entry = ptx.find(".entry " + symbol + "(");
  if (entry == std::string::npos) return;
  const std::string head = ptx.substr(entry, ptx.find('{', entry) - entry);
  std::smatch match;
  if (std::regex_search(head, match, least_blocks)) resources.min_blocks = std::stoi(match.str(1));
  if (!std::regex_search(head, match, most_threads)) return;
  int threads = 1;
  for (const std::string& extent : split_list(match.str(1))) threads *= std::stoi(extent);
  resources.max_threads = std::min(threads, max_block_threads);
}

int number_before(const std::string& line, const char* unit, int otherwise) {
  const std::size_t end = line.find(unit);
  return end == std::string::npos ? otherwise : std::stoi(line.substr(line.rfind(' ', end - 1) + 1));
}

std::string assembler_log(const fs::path& ptx, const std::vector<std::string>& flags) {
  const fs::path log =
      cache_directory() /
      (digest(fmt::format("{} {} {}", toolkit().version, ptx.string(), fmt::join(flags, " "))) + ".log");
  if (!use_cached(log)) {
    const TempDirectory work;
    std::vector<std::string> arguments = without_language(flags);
    arguments.insert(arguments.end(),
                     {"-cubin", "-Xptxas=-v", ptx.string(), "-o", (work.path() / "unused").string()});
    write_file(log, run_nvcc(arguments).errors);
  }
  return read_file(log);
}

std::vector<Kernel> kernels_of(const Unit& unit) {
  Flags flags = unit.flags;
  if (std::ranges::count(flags, "-G") == 0) flags.emplace_back("-lineinfo");
  const bool is_given = kind_of(unit.file) == FileKind::ptx;
  fs::path ptx =
      is_given ? cached_text("given.ptx", read_file(unit.file)) : compile(unit.file, "-ptx", flags);
  std::vector<Kernel> kernels = parse_kernels(read_file(ptx), assembler_log(ptx, unit.flags));
  // Only now, since ptxas takes no file name beyond ASCII.
  if (is_given) ptx = cached_text("lines.ptx", ptx::with_own_lines(read_file(ptx), fs::absolute(unit.file)));
  for (Kernel& kernel : kernels) kernel.ptx = ptx;
  return kernels;
}

}  // namespace

int nearest_compilable(int capability) {
  std::istringstream codes(run_nvcc({"--list-gpu-code"}).output);
  int nearest = 0;
  for (std::string code; codes >> code;) {
    const int offered = std::stoi(code.substr(code.find('_') + 1));
    if (nearest == 0 || std::abs(offered - capability) < std::abs(nearest - capability)) nearest = offered;
  }
  return nearest;
}

std::vector<Kernel> parse_kernels(const std::string& ptx, const std::string& ptxas_log) {
  std::vector<Kernel> kernels;
  std::istringstream lines(ptxas_log);
  std::string symbol;
  std::string function;
  int spilled = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("Compiling entry function '") != std::string::npos) {
      const std::size_t first = line.find('\'') + 1;
      symbol = line.substr(first, line.find('\'', first) - first);
    } else if (line.find("Function properties for ") != std::string::npos) {
      function = line.substr(line.rfind(' ') + 1);
    } else if (line.find(" bytes spill stores") != std::string::npos) {
      // A kernel's callees follow it.
      if (function != symbol && !kernels.empty())
        kernels.back().frame_sizes[function] = number_before(line, " bytes stack frame", 0);
      spilled = number_before(line, " bytes spill stores", 0) + number_before(line, " bytes spill loads", 0);
    } else if (line.find(": Used ") != std::string::npos && !symbol.empty()) {
      Resources resources{number_before(line, " registers", 0),
                          number_before(line, " bytes smem", 0),
                          max_block_threads,
                          number_before(line, " barriers", 1),
                          0,
                          spilled};
      read_launch_bounds(ptx, symbol, resources);
      kernels.push_back({std::exchange(symbol, ""), resources});
    }
  }
  std::ranges::sort(kernels, {},
                    [&](const Kernel& kernel) { return ptx.find(".entry " + kernel.symbol + "("); });
  return kernels;
}

CompiledKernels compile_kernels(const Sources& sources, int capability) {
  CompiledKernels compiled{nearest_compilable(capability), {}};
  std::vector<Unit> units = units_of(sources, compiled.capability);
  std::erase_if(units, std::not_fn(is_cuda));
  for (const fs::path& file : sources.files) {
    if (kind_of(file) == FileKind::ptx) units.push_back({file, flags_for(sources, compiled.capability)});
  }
  std::vector<std::vector<Kernel>> found(units.size());
  parallel_for(units.size(), std::thread::hardware_concurrency(),
               [&](std::size_t index, std::size_t) { found[index] = kernels_of(units[index]); });
  for (std::vector<Kernel>& kernels : found) {
    for (Kernel& kernel : kernels) {
      if (std::ranges::count(compiled.kernels, kernel.symbol, &Kernel::symbol) == 0)
        compiled.kernels.push_back(std::move(kernel));
    }
  }
  return compiled;
}

}  // namespace warpfit
