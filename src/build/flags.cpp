#include "build/flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <regex>

#include "build/nvcc_options.hpp"

namespace warpfit {
namespace {

constexpr const char* gpu_libraries =
    "cuda|cudart|cudart_static|cudadevrt|cublas|cublasLt|cufft|cufftw|curand|cusparse|cusolver|cudnn|"
    "cutensor|nccl|nvrtc|nvjpeg|nvidia-ml|npp[a-z]*";

Flags split_at_commas(const std::string& list) {
  Flags parts;
  return boost::split(parts, list, boost::is_any_of(","));
}

// Paths become nvcc's own flags, which warpfit follows. Its builds may warn of what the user's does not.
void add_host_flags(const std::string& list, Flags& flags) {
  static const std::regex handled(R"((?:^|[, ])(?:-I([^, "']+)|-Werror(?:=[\w-]+)?)(?=$|[, ]))");
  for (std::sregex_iterator match(list.begin(), list.end(), handled), end; match != end; ++match) {
    if ((*match)[1].matched) flags.insert(flags.end(), {"-I", match->str(1)});
  }
  const std::string rest =
      boost::trim_left_copy_if(std::regex_replace(list, handled, ""), boost::is_any_of(", "));
  if (!rest.empty()) flags.push_back("-Xcompiler=" + rest);
}

}  // namespace

bool takes_value(const std::string& flag) {
  // The host's compiler has this one too.
  return flag.starts_with('-') && flag.find('=') == std::string::npos &&
         (flag == "-MQ" || nvcc_option(flag).takes_value);
}

Flags plain_flags(const Flags& flags, const fs::path& directory) {
  static const std::regex chooses_output(
      "--(compile|preprocess|cuda|ptx|cubin|fatbin|optix-ir|ltoir|link|device-(w|link)|lib|shared|"
      "output-(file|directory)|generate-.*(dependencies|dependency).*|dependency-.*|keep.*|save-temps|time|"
      "fdevice-(syntax-only|time-trace)|clean-targets|dryrun|run|run-args|Werror)");
  Flags plain;
  for (auto word = flags.begin(); word != flags.end(); ++word) {
    const std::string name = word->starts_with("-I")  ? "--include-path"
                             : word->starts_with('-') ? nvcc_option(*word).name
                                                      : "";
    const bool has_next = takes_value(*word) && word + 1 != flags.end();
    const Flags own(word, word + (has_next ? 2 : 1));
    const std::size_t start = word->starts_with("-I") && !word->starts_with("-I=") ? 2 : word->find('=') + 1;
    const std::string value = has_next ? *++word : word->substr(start);
    if (name == "--include-path" && !fs::exists(directory / value)) {
      for (const std::string& path : split_at_commas(value)) plain.insert(plain.end(), {"-I", path});
    } else if (name == "--device-c") {
      plain.emplace_back("-rdc=true");
    } else if (name == "--compiler-options") {
      add_host_flags(value, plain);
    } else if (!std::regex_match(name, chooses_output)) {
      plain.insert(plain.end(), own.begin(), own.end());
    }
  }
  return plain;
}

Flags without_gpu_flags(const Flags& flags) {
  static const std::regex chooses_code(
      "--(gpu-(architecture|code)|generate-(code|line-info)|cudart|cudadevrt|dopt|device-debug|dlink-time-"
      "opt|"
      "(gen-opt-)?lto)");
  static const std::regex names_library(fmt::format("(-l|--library)=?({})", gpu_libraries));
  Flags kept;
  for (auto word = flags.begin(); word != flags.end();) {
    const Flags own(word, word + (takes_value(*word) && word + 1 != flags.end() ? 2 : 1));
    if (!std::regex_match(nvcc_option(*word).name, chooses_code) &&
        !std::regex_match(fmt::to_string(fmt::join(own, "=")), names_library))
      kept.insert(kept.end(), own.begin(), own.end());
    word += std::ssize(own);
  }
  return kept;
}

std::string specific_architecture(const Flags& flags) {
  static const std::regex name(R"((?:^|[=,\["])(?:sm|compute)_([0-9]+[af])\b)");
  for (const std::string& flag : flags) {
    if (std::smatch match; !flag.starts_with("-D") && std::regex_search(flag, match, name))
      return match.str(1);
  }
  return "";
}

Flags without_language(Flags flags) {
  for (auto flag = flags.begin(); (flag = std::ranges::find(flags, "-x")) != flags.end();)
    flags.erase(flag, flag + 2);
  return flags;
}

Flags with_paths(const Flags& flags, const std::function<void(PathFlag&)>& visit) {
  constexpr std::array<std::pair<std::string_view, const char*>, 8> spellings{
      {{"-I", "-I"},
       {"--include-path", "-I"},
       {"-isystem", "-isystem"},
       {"--system-include", "-isystem"},
       {"-include", "-include"},
       {"--pre-include", "-include"},
       {"-L", "-L"},
       {"--library-path", "-L"}}};
  Flags changed;
  for (auto word = flags.begin(); word != flags.end(); ++word) {
    const bool has_next = takes_value(*word) && word + 1 != flags.end();
    const auto* const spelling =
        std::ranges::find_if(spellings, [&](const auto& known) { return word->starts_with(known.first); });
    if (spelling == spellings.end()) {
      changed.push_back(*word);
      if (has_next) changed.push_back(*++word);
      continue;
    }
    const std::size_t length = spelling->first.size();
    PathFlag flag{spelling->second,
                  has_next ? *++word : word->substr(length + ((*word)[length] == '=' ? 1 : 0))};
    visit(flag);
    changed.insert(changed.end(), {flag.name, flag.path});
  }
  return changed;
}

}  // namespace warpfit
