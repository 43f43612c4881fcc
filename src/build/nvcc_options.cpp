#include "build/nvcc_options.hpp"

#include <map>
#include <regex>

#include "build/toolkit.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

std::map<std::string, NvccOption> read_options() {
  const std::regex heading(R"((--[\w-]+) *([^ ].*?)? +\((-[\w-]+)\) *)");
  std::map<std::string, NvccOption> options;
  const std::string help = run_quietly({{toolkit().nvcc.string(), "--help"}}).output;
  for (const std::string_view line : lines_in(help)) {
    std::match_results<std::string_view::const_iterator> match;
    if (!line.starts_with("--") || !std::regex_match(line.begin(), line.end(), match, heading)) continue;
    // The help leaves the value of these out.
    const bool hides_value = match[1] == "--dependency-output" || match[1] == "--qpp-config";
    options[match[1]] = options[match[3]] = {match[1], match[2].matched || hides_value};
  }
  return options;
}

}  // namespace

NvccOption nvcc_option(const std::string& word) {
  static const std::map<std::string, NvccOption> options = read_options();
  const auto found = options.find(word.substr(0, word.find('=')));
  return found != options.end() ? found->second : NvccOption{};
}

}  // namespace warpfit
