#include "build/target.hpp"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <fstream>
#include <regex>
#include <set>

#include "build/compile_commands.hpp"
#include "build/file_kinds.hpp"
#include "support/error.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

Sources sort_words(const std::vector<std::string>& words) {
  Sources sources;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (word.starts_with('-')) {
      sources.flags.push_back(word);
      if (!takes_value(word)) continue;
      if (++index == words.size()) throw InputError("{} needs a value", word);
      sources.flags.push_back(words[index]);
    } else if (fs::exists(word)) {
      sources.files.emplace_back(word);
    } else {
      throw InputError("{}: no such file or directory. A program's own arguments go after --", word);
    }
  }
  sources.flags = sources.files.empty() ? sources.flags : plain_flags(sources.flags, "");
  return sources;
}

void require_source(const fs::path& file) {
  if (fs::is_directory(file))
    throw InputError("{} is a directory. Name a capture alone, or source files", file.string());
  if (!fs::is_regular_file(file) || kind_of(file) == FileKind::other) {
    throw InputError(
        "{0} is not a CUDA or C++ source file. To run a program, put it after two dashes: -- {0}",
        file.string());
  }
  std::string start(2, ' ');
  std::ifstream(file).read(start.data(), 2);
  if (start == "\xff\xfe" || start == "\xfe\xff")
    throw InputError("{} is saved as UTF-16, which nvcc cannot read. Save it as UTF-8", file.string());
}

Process script_in(const Sources& sources, const TargetWords& words) {
  if (sources.files.size() > 1 || !sources.flags.empty() || !words.launch_line.empty())
    throw InputError(
        "name one Python script, with no nvcc flags and no --launch. Its own arguments go after --");
  Process script{{"python3", sources.files.front().string()}};
  script.arguments.insert(script.arguments.end(), words.after_dashes.begin(), words.after_dashes.end());
  return script;
}

}  // namespace

Choices parse_choices(const std::string& option, const std::string& text) {
  const std::size_t equals = text.find('=');
  Choices choices{boost::trim_copy(text.substr(0, equals)), {}};
  if (equals != std::string::npos)
    choices.values = split_list(text.substr(equals + 1), ',', Angles::operators);
  if (!is_identifier(choices.name) || choices.values.empty() ||
      std::ranges::any_of(choices.values, &std::string::empty)) {
    throw InputError("{} {}: write NAME=VALUE or NAME=VALUE,VALUE,...", option, text);
  }
  for (std::string& value : choices.values) value = plain_number(value);
  return choices;
}

std::vector<Combination> combinations_of(const std::vector<Choices>& choices) {
  constexpr std::size_t most_combinations = 256;
  std::vector<Combination> combinations(1);
  std::set<std::string> names;
  for (const auto& [name, values] : choices) {
    if (!names.insert(name).second)
      throw InputError("{0} is given twice. List its values once: {0}=1,2", name);
    if (combinations.size() * values.size() > most_combinations) {
      throw InputError("the values make over {} combinations. List fewer", most_combinations);
    }
    std::vector<Combination> longer;
    for (const Combination& start : combinations) {
      for (std::size_t pick = 0; pick < values.size(); ++pick) {
        Combination& next = longer.emplace_back(start);
        next.picks.push_back(pick);
        next.label += fmt::format("{}{}={}", start.label.empty() ? "" : " ", name, values[pick]);
      }
    }
    combinations = std::move(longer);
  }
  return combinations;
}

bool is_python(const Target& target) {
  static const std::regex python(R"(i?python[0-9.]*|pytest|.*\.py)");
  const auto* const process = std::get_if<Process>(&target);
  return process != nullptr && std::ranges::any_of(process->arguments, [](const fs::path& word) {
           return std::regex_match(word.filename().string(), python);
         });
}

Target parse_target(const TargetWords& words) {
  Sources sources = sort_words(with_option_files(words.before_dashes, ""));
  if (!words.lets.empty() && words.launch_line.empty())
    throw InputError("--let gives values to a launch line. Add --launch");
  const bool is_saved = sources.files.size() == 1 && fs::is_directory(sources.files[0]);
  if (!words.compile_commands.empty()) {
    if (is_saved)
      throw InputError("--compile-commands gives flags to source files. Name those, or a --cmake-target");
    take_from_build(sources, words.compile_commands, words.cmake_targets);
  } else if (!words.cmake_targets.empty()) {
    throw InputError(
        "--cmake-target is looked up in a build. Add --compile-commands build/compile_commands.json");
  }
  if (sources.files.empty() || is_saved) {
    if (!sources.flags.empty())
      throw InputError("unknown option {}. nvcc's flags go with source files", sources.flags[0]);
    if (!words.launch_line.empty()) throw InputError("--launch needs the file that defines the kernel");
    if (is_saved && !words.after_dashes.empty())
      throw InputError("a capture takes no arguments. Drop what follows --");
    if (is_saved) return SavedCapture{sources.files[0]};
    if (!words.after_dashes.empty()) return Process{words.after_dashes};
    throw InputError("name a target: source files, a capture directory, or -- and a command");
  }
  if (sources.files.front().extension() == ".py") return script_in(sources, words);
  std::ranges::for_each(sources.files, require_source);
  if (!words.launch_line.empty() && !words.after_dashes.empty()) {
    throw InputError("a launch line takes its values from --let. Drop what follows --");
  }
  sources.arguments = words.after_dashes;
  sources.launch_line = words.launch_line;
  for (const std::string& let : words.lets) sources.lets.push_back(parse_choices("--let", let));
  combinations_of(sources.lets);
  return sources;
}

}  // namespace warpfit
