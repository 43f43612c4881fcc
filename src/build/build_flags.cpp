#include "build/build_flags.hpp"

#include <wordexp.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <regex>

#include "support/error.hpp"

namespace warpfit {
namespace {

bool matches(const std::string& word, const std::regex& pattern) { return std::regex_match(word, pattern); }

// CMake keeps long lists of flags in files.
Flags with_option_files(const Flags& words, const fs::path& directory) {
  static const std::regex naming("(--options-file|-optf)=(.*)|@(.*)");
  Flags all;
  for (auto word = words.begin(); word != words.end(); ++word) {
    std::string file;
    if (std::smatch match; std::regex_match(*word, match, naming)) file = match.str(2) + match.str(3);
    if ((*word == "--options-file" || *word == "-optf") && word + 1 != words.end()) file = *++word;
    std::ranges::move(file.empty() ? Flags{*word} : split_command(read_file(directory / file)),
                      std::back_inserter(all));
  }
  return all;
}

// Each flag with its value in one word, but for paths and the language.
Flags joined(const Flags& words) {
  static const std::regex stays_apart("-I|-L|-isystem|-include|-x");
  Flags flags;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-')) continue;
    flags.push_back(*word);
    if (!takes_value(*word) || word + 1 == words.end()) continue;
    if (matches(*word, stays_apart)) {
      flags.push_back(*++word);
    } else {
      flags.back() += word->size() == 2 ? "" : "=";
      flags.back() += *++word;
    }
  }
  return flags;
}

// Empty where nvcc has no use for it.
std::string from_host_compiler(const std::string& flag) {
  static const std::regex same("-O[0-3]|-std=c\\+\\+(11|14|17|20)");
  static const std::regex passed_on(
      "-std=.*|-pthread|-m(arch|tune|no-|sse|avx|fma|f16c|bmi).*|-f(fast-math|permissive|(un)?signed-char|no-"
      "(strict-aliasing|rtti)|wrapv|PIC)");
  if (flag.starts_with("-D") || flag.starts_with("-U")) return boost::replace_all_copy(flag, ",", "\\,");
  if (std::string plain = boost::replace_first_copy(flag, "=gnu++", "=c++"); matches(plain, same))
    return plain;
  return matches(flag, passed_on) ? "-Xcompiler=" + flag : "";
}

}  // namespace

std::vector<std::string> split_command(const std::string& command) {
  std::string line = command;
  std::ranges::replace_if(
      line, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  wordexp_t words{};
  if (wordexp(line.c_str(), &words, WRDE_NOCMD | WRDE_UNDEF) != 0)
    throw InputError("only a shell could read this command: {}. Give its flags on the command line instead",
                     command);
  std::vector<std::string> split(words.we_wordv, words.we_wordv + words.we_wordc);
  wordfree(&words);
  return split;
}

BuildFlags flags_of_command(const std::vector<std::string>& command, const fs::path& directory) {
  static const std::regex relocatable("-dc|--device-c|(-rdc|--relocatable-device-code)=true");
  static const std::regex host_compiler("(-ccbin|--compiler-bindir)=.*");
  static const std::regex dropped(
      "-c|--compile|-ptx|-cubin|-fatbin|-o.*|-M.*|--?Werror.*|--?keep.*|--generate-dep.*");
  // A launcher such as ccache may come first.
  const bool is_nvcc = std::any_of(
      command.begin(),
      std::ranges::find_if(command, [](const std::string& word) { return word.starts_with('-'); }),
      [](const fs::path& word) { return word.filename() == "nvcc"; });
  Flags words = with_option_files(command, directory);
  // Only nvcc gives these a value.
  if (!is_nvcc)
    std::erase_if(words, [](const std::string& word) { return word == "-Werror" || word == "-O"; });
  const Flags flags = joined(with_paths(without_gpu_flags(words), [&](PathFlag& flag) {
    // A file to include may be meant to be searched for.
    if (flag.name != "-include" || fs::exists(directory / flag.path)) flag.path = directory / flag.path;
  }));
  BuildFlags taken;
  for (auto flag = flags.begin(); flag != flags.end(); ++flag) {
    if (flag->find("-fopenmp") != std::string::npos) taken.shared.emplace_back("-Xcompiler=-fopenmp");
    if (flag + 1 != flags.end() && !flag[1].starts_with('-')) {
      const std::string& name = *flag++;
      if (name != "-x" || flag->starts_with("cu"))
        taken.own.insert(taken.own.end(), {name, name == "-x" ? "cu" : *flag});
    } else if (matches(*flag, relocatable) || *flag == "-fgpu-rdc") {
      taken.shared.emplace_back("-rdc=true");
    } else if (is_nvcc && matches(*flag, host_compiler)) {
      taken.shared.push_back(*flag);
    } else if (std::string own = is_nvcc ? *flag : from_host_compiler(*flag);
               !own.empty() && !matches(own, dropped)) {
      taken.own.push_back(std::move(own));
    }
  }
  return taken;
}

}  // namespace warpfit
