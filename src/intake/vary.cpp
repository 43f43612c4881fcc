#include "intake/vary.hpp"

#include <algorithm>
#include <map>
#include <regex>

#include "intake/build.hpp"
#include "intake/nvcc.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

using Texts = std::map<fs::path, std::string>;  // by absolute path

fs::path whole_path(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

Texts own_texts(const Sources& sources, int capability) {
  Texts texts;
  for (const Unit& unit : units_of(sources, capability)) {
    for (const fs::path& file : own_files_of(unit.file, unit.flags)) {
      if (fs::is_regular_file(file)) texts[whole_path(file)] = read_file(file);
    }
  }
  return texts;
}

std::vector<Flags*> flag_lists(Sources& sources) {
  std::vector<Flags*> lists{&sources.flags};
  for (Flags& flags : sources.own_flags) lists.push_back(&flags);
  return lists;
}

// Gives its -D this value. True where there was one.
bool change_definition(Sources& sources, const std::string& name, const std::string& value) {
  const auto defines = [&](const std::string& text) { return text == name || text.starts_with(name + "="); };
  bool is_defined = false;
  for (Flags* flags : flag_lists(sources)) {
    for (auto flag = flags->begin(); flag != flags->end(); ++flag) {
      const bool is_second_word = flag != flags->begin() && flag[-1] == "-D";
      if (!(is_second_word ? defines(*flag) : flag->starts_with("-D") && defines(flag->substr(2)))) continue;
      *flag = fmt::format("{}{}={}", is_second_word ? "" : "-D", name, value);
      is_defined = true;
    }
  }
  return is_defined;
}

// The copies keep their places relative to each other, so that includes find them.
void use_copies(Sources& sources, const Texts& texts) {
  std::string identity;
  for (const auto& [path, text] : texts) identity += path.string() + digest(text);
  const fs::path root = cache_directory() / digest(identity);
  const auto copy_of = [&](const fs::path& path) { return root / whole_path(path).relative_path(); };
  for (const auto& [path, text] : texts) {
    fs::create_directories(copy_of(path).parent_path());
    write_file(copy_of(path), text);
  }
  for (fs::path& file : sources.files) {
    if (texts.contains(whole_path(file))) file = copy_of(file);
  }
  for (Flags* flags : flag_lists(sources)) {
    Flags searched_first;
    *flags = with_paths(*flags, [&](PathFlag& flag) {
      if (!fs::exists(copy_of(flag.path))) return;
      if (flag.name == "-include") flag.path = copy_of(flag.path);
      if (flag.name == "-I") searched_first.insert(searched_first.end(), {flag.name, copy_of(flag.path)});
    });
    flags->insert(flags->begin(), searched_first.begin(), searched_first.end());
  }
}

}  // namespace

std::optional<std::string> redefine(std::string source, const std::string& name, const std::string& value) {
  static const std::regex macro(R"(#[ \t]*define[ \t]+$)");
  static const std::regex constant(R"(\b(const|constexpr)\b[^;(){}<>]*$)");
  const std::string code = blank_comments(source);
  std::vector<std::pair<std::size_t, std::size_t>> values;
  for (auto at = find_word(code, name); at != std::string::npos; at = find_word(code, name, at + 1)) {
    constexpr std::size_t longest_lead = 200;
    const std::size_t line = std::max(code.rfind('\n', at) + 1, at - std::min(at, longest_lead));
    const std::string lead = code.substr(line, at - line);
    const std::size_t end = at + name.size();
    const std::size_t next = code.find_first_not_of(" \t", end);
    if (next == std::string::npos) break;
    if (std::regex_search(lead, macro) && code[end] != '(') {
      values.emplace_back(end, code.find_last_not_of(" \t", code.find_first_of("\r\n", end) - 1) + 1);
    } else if (std::regex_search(lead, constant) && code[next] == '=' && code[next + 1] != '=') {
      const std::string rest = code.substr(next + 1, code.find(';', next) - next - 1);
      const std::string old_value = split_list(rest, ',', Angles::operators).front();
      values.emplace_back(next + 1, code.find(old_value, next + 1) + old_value.size());
    }
  }
  if (values.empty()) return std::nullopt;
  std::reverse(values.begin(), values.end());
  for (const auto& [first, end] : values) source.replace(first, end - first, " " + value);
  return source;
}

std::vector<VariedSources> vary(Sources& original, const std::vector<Choices>& constants, int capability) {
  if (constants.empty()) return {};
  const std::vector<Combination> combinations = combinations_of(constants);
  const Texts texts = own_texts(original, capability);
  for (const auto& [name, values] : constants) {
    Sources trial = original;
    bool is_used = false;
    bool is_defined = change_definition(trial, name, values[0]);
    for (const auto& [path, text] : texts) {
      is_used |= find_word(blank_comments(text), name) != std::string::npos;
      is_defined |= redefine(text, name, values[0]).has_value();
    }
    if (!is_used)
      throw InputError("--vary {0}: the sources never mention {0}. Name a macro or a constant", name);
    if (!is_defined) original.flags.push_back(fmt::format("-D{}={}", name, values[0]));
  }

  std::vector<VariedSources> all;
  for (const Combination& combination : combinations) {
    Sources& sources = all.emplace_back(VariedSources{combination.label, original}).sources;
    Texts changed = texts;
    for (std::size_t index = 0; index < constants.size(); ++index) {
      const std::string& name = constants[index].name;
      const std::string& value = constants[index].values[combination.picks[index]];
      change_definition(sources, name, value);
      for (auto& [path, text] : changed) text = redefine(text, name, value).value_or(text);
    }
    if (changed != texts) use_copies(sources, changed);
  }
  return all;
}

}  // namespace warpfit
