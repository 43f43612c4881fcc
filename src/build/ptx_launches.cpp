#include "build/ptx_launches.hpp"

#include <regex>

#include "core/signature.hpp"
#include "ptx/module.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

struct PtxEntry {
  std::string symbol;
  std::string object;  // the C++ that launches it
};

std::vector<PtxEntry> entries_of(const fs::path& file, std::size_t number) {
  std::unique_ptr<ptx::Module> module;
  try {
    module = ptx::parse_module(read_file(file));
  } catch (const Error& error) {
    throw InputError("{}: {}", file.string(), error.what());
  }
  std::vector<PtxEntry> entries;
  for (const ptx::Function& function : module->functions) {
    if (!function.is_kernel) continue;
    std::string parameters;
    for (std::size_t index = 0; index < function.parameters; ++index) {
      const ptx::Variable& parameter = function.variables[index];
      const char kind = parameter.kind == ptx::Kind::ieee         ? 'f'
                        : parameter.kind == ptx::Kind::bits       ? 'b'
                        : parameter.kind == ptx::Kind::signed_int ? 's'
                                                                  : 'u';
      parameters += fmt::format("{{'{}', {}}}, ", kind, parameter.bytes);
    }
    entries.push_back({std::string(function.name),
                       fmt::format("warpfit::buffers::PtxKernel{{warpfit_libraries[{}], {:?}, {:?}, {{{}}}}}",
                                   number, fs::absolute(file).string(), function.name, parameters)});
  }
  return entries;
}

// By its symbol, or by the plain name of a C++ kernel.
const PtxEntry& entry_named(const std::vector<PtxEntry>& entries, const std::string& name) {
  std::vector<const PtxEntry*> found;
  std::vector<std::string> symbols;
  for (const PtxEntry& entry : entries) {
    if (entry.symbol == name) return entry;
    if (parse_signature(entry.symbol).name == name) found.push_back(&entry);
    symbols.push_back(entry.symbol);
  }
  if (found.size() != 1)
    throw InputError("the PTX has {} kernel named {}. Launch one of these: {}",
                     found.empty() ? "no" : "more than one", name, fmt::join(symbols, ", "));
  return *found[0];
}

}  // namespace

std::string rewrite_ptx_launches(const std::vector<fs::path>& files, std::string& line) {
  static const std::regex launch(R"(([\w$]+)\s*<<<([\s\S]*?)>>>(?=\s*\())");
  std::vector<PtxEntry> entries;
  for (std::size_t number = 0; number < files.size(); ++number)
    std::ranges::move(entries_of(files[number], number), std::back_inserter(entries));
  std::string rest = std::exchange(line, "");
  for (std::smatch match; std::regex_search(rest, match, launch); rest = match.suffix())
    line += fmt::format("{}{}({})", match.prefix().str(), entry_named(entries, match.str(1)).object,
                        match.str(2));
  line += rest;
  return fmt::format("cudaLibrary_t warpfit_libraries[{}];\n", files.size());
}

}  // namespace warpfit
