#include "build/compile_commands.hpp"

#include <wordexp.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "build/file_kinds.hpp"
#include "support/error.hpp"
#include "support/near_names.hpp"

namespace warpfit {
namespace {

bool matches(const std::string& word, const std::regex& pattern) { return std::regex_match(word, pattern); }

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

struct Entry {
  fs::path file;
  fs::path directory;
  std::string command;  // or else the arguments
  std::vector<std::string> arguments;

  // CMake puts a target's objects in CMakeFiles/NAME.dir.
  std::string cmake_target() const {
    const std::string text = command + fmt::to_string(fmt::join(arguments, " "));
    const std::size_t end = text.find(".dir/", text.rfind(" -o "));
    if (end == std::string::npos) return "";
    const std::size_t start = text.rfind('/', end) + 1;
    return text.substr(start, end - start);
  }
};

std::vector<Entry> read_entries(const fs::path& file) {
  if (!fs::exists(file))
    throw InputError(
        "{} does not exist. CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and `bear -- make` does "
        "too",
        file.string());
  std::vector<Entry> entries;
  try {
    for (const nlohmann::json& item : nlohmann::json::parse(read_file(file)).get<nlohmann::json::array_t>()) {
      const fs::path directory = fs::absolute(file).parent_path() / item.at("directory").get<std::string>();
      entries.push_back({fs::weakly_canonical(directory / item.at("file").get<std::string>()), directory,
                         item.contains("arguments") ? "" : item.at("command").get<std::string>(),
                         item.value("arguments", std::vector<std::string>{})});
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{} is not a list of compile commands ({}). Configure the build again", file.string(),
                     error.what());
  }
  return entries;
}

// A header is compiled as the CUDA file that lies nearest to it.
const Entry* nearest_cuda(const std::vector<Entry>& entries, const fs::path& header) {
  const auto nearness = [&](const Entry& entry) {
    const std::string own = entry.file.string();
    return std::pair(kind_of(entry.file) == FileKind::cuda,
                     std::ranges::mismatch(own, header.native()).in1 - own.begin());
  };
  return entries.empty() ? nullptr : &*std::ranges::max_element(entries, {}, nearness);
}

const Entry& entry_for(const std::vector<Entry>& entries, const fs::path& file, const fs::path& database) {
  const fs::path whole = fs::weakly_canonical(fs::absolute(file));
  const auto own = std::ranges::find(entries, whole, &Entry::file);
  const Entry* const entry = own != entries.end()                ? &*own
                             : kind_of(file) == FileKind::header ? nearest_cuda(entries, whole)
                                                                 : nullptr;
  if (entry == nullptr)
    throw InputError("{} does not say how to compile {}. Add it to the build, or configure again",
                     database.string(), file.string());
  if (own == entries.end()) {
    fmt::print(stderr, "warpfit: {} takes the flags of {}\n", file.string(), entry->file.string());
  } else if (const auto ways = std::ranges::count(entries, whole, &Entry::file); ways > 1) {
    fmt::print(stderr, "warpfit: {} is compiled in {} ways, and takes the first. --cmake-target chooses\n",
               file.string(), ways);
  }
  return *entry;
}

void add_flags(Sources& sources, const Entry& entry) {
  BuildFlags flags = flags_of_command(
      entry.arguments.empty() ? split_command(entry.command) : entry.arguments, entry.directory);
  sources.own_flags.push_back(std::move(flags.own));
  for (const std::string& flag : flags.shared) {
    if (std::ranges::count(sources.flags, flag) == 0) sources.flags.push_back(flag);
  }
}

void add_target(Sources& sources, const std::vector<Entry>& entries, const std::string& target,
                const fs::path& database) {
  std::vector<std::string> names;
  for (const Entry& entry : entries) {
    const auto is_same = [&](const fs::path& file) {
      return fs::weakly_canonical(fs::absolute(file)) == entry.file;
    };
    // A build with several configurations lists a file once for each.
    if (names.emplace_back(entry.cmake_target()) != target || std::ranges::any_of(sources.files, is_same))
      continue;
    // CMake's own stub for a precompiled header is no part of the program.
    if (entry.file.filename().string().starts_with("cmake_pch.")) continue;
    const fs::path near = entry.file.lexically_relative(fs::current_path());
    sources.files.push_back(*near.begin() == ".." ? entry.file : near);
    add_flags(sources, entry);
  }
  if (std::ranges::count(names, target) == 0)
    throw InputError("{} has no CMake target {}.{}", database.string(), target, did_you_mean(target, names));
}

// The one that has CUDA code.
std::string only_target(const std::vector<Entry>& entries, const fs::path& database) {
  std::set<std::string> targets;
  for (const Entry& entry : entries) {
    if (kind_of(entry.file) == FileKind::cuda) targets.insert(entry.cmake_target());
  }
  if (targets.empty()) throw InputError("{} compiles no .cu file. Name the source files", database.string());
  if (targets.size() > 1)
    throw InputError("{} has the targets {}. Choose with --cmake-target", database.string(),
                     fmt::join(targets, ", "));
  return *targets.begin();
}

}  // namespace

std::vector<std::string> split_command(const std::string& command) {
  std::string line = command;
  std::ranges::replace_if(
      line, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  // wordexp refuses braces, which a shell passes on.
  std::ranges::replace(line, '{', '\1');
  std::ranges::replace(line, '}', '\2');
  wordexp_t words{};
  if (wordexp(line.c_str(), &words, WRDE_NOCMD | WRDE_UNDEF) != 0)
    throw InputError("only a shell could read this command: {}. Give its flags on the command line instead",
                     command);
  std::vector<std::string> split(words.we_wordv, words.we_wordv + words.we_wordc);
  wordfree(&words);
  for (std::string& word : split) {
    std::ranges::replace(word, '\1', '{');
    std::ranges::replace(word, '\2', '}');
  }
  return split;
}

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

BuildFlags flags_of_command(const std::vector<std::string>& command, const fs::path& directory) {
  static const std::regex relocatable("(-rdc|--relocatable-device-code)=true");
  static const std::regex host_compiler("(-ccbin|--compiler-bindir)=.*");
  // A launcher such as ccache may come first.
  const bool is_nvcc = std::any_of(
      command.begin(),
      std::ranges::find_if(command, [](const std::string& word) { return word.starts_with('-'); }),
      [](const fs::path& word) { return word.filename() == "nvcc"; });
  Flags words = with_option_files(command, directory);
  // Only nvcc gives these a value.
  if (!is_nvcc)
    std::erase_if(words, [](const std::string& word) { return word == "-Werror" || word == "-O"; });
  const Flags flags =
      joined(with_paths(without_gpu_flags(plain_flags(words, directory)), [&](PathFlag& flag) {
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
    } else if (std::string own = is_nvcc ? *flag : from_host_compiler(*flag); !own.empty()) {
      taken.own.push_back(std::move(own));
    }
  }
  return taken;
}

void take_from_build(Sources& sources, const fs::path& database,
                     const std::vector<std::string>& cmake_targets) {
  const fs::path file = fs::is_directory(database) ? database / "compile_commands.json" : database;
  const std::vector<Entry> entries = read_entries(file);
  for (const fs::path& source : sources.files) {
    if (is_binary(source) || kind_of(source) == FileKind::ptx) {
      sources.own_flags.emplace_back();
    } else {
      add_flags(sources, entry_for(entries, source, file));
    }
  }
  const bool names_nothing = sources.files.empty() && cmake_targets.empty();
  for (const std::string& target : names_nothing ? std::vector{only_target(entries, file)} : cmake_targets)
    add_target(sources, entries, target, file);
}

}  // namespace warpfit
