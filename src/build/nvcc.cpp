#include "build/nvcc.hpp"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <ranges>
#include <set>

#include "elf/elf.hpp"
#include "support/digest.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

// All that decides a build, but for the content of files.
std::string recipe_of(const std::vector<std::string>& arguments) {
  std::string recipe =
      fmt::format("{}\n{}\n{}", toolkit().bin.string(), toolkit().version, fs::current_path().string());
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"}) {
    recipe += '\0' + environment(name);
  }
  for (const std::string& argument : arguments) recipe += '\0' + argument;
  return digest(recipe);
}

std::string digest_of(const std::string& recipe, const std::vector<fs::path>& files) {
  std::string digests = recipe;
  for (const fs::path& file : files) digests += fs::exists(file) ? digest(read_file(file)) : "missing";
  return digest(digests);
}

// A header that appears earlier on the search path changes a build, though none of its inputs changed. So
// this lists each file that a tail of an input's path names in one of the user's directories.
std::string namesakes_of(const std::vector<fs::path>& inputs, const std::vector<std::string>& flags) {
  std::set<fs::path> directories;
  with_paths(flags, [&](const PathFlag& flag) {
    if (flag.name == "-I" || flag.name == "-isystem") directories.insert(flag.path);
  });
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
    for (const std::string& directory : split_list(environment(name), ':')) directories.insert(directory);
  }
  std::multimap<fs::path, fs::path> tails;  // by their first part
  const std::vector<std::string>& roots = library_roots();
  for (const fs::path& input : inputs) {
    if (!is_library_file(input.string(), roots)) directories.insert(fs::absolute(input).parent_path());
    fs::path tail;
    for (const fs::path& part : std::vector(input.begin(), input.end()) | std::views::reverse)
      tails.emplace(part, tail = tail.empty() ? part : part / tail);
  }
  std::set<std::string> namesakes;
  std::error_code missing;
  for (const fs::path& directory : directories) {
    for (const fs::path& entry : fs::directory_iterator(directory, missing)) {
      for (auto [tail, end] = tails.equal_range(entry.filename()); tail != end; ++tail) {
        if (fs::is_regular_file(directory / tail->second, missing))
          namesakes.insert(directory / tail->second);
      }
    }
  }
  return fmt::format("{}", fmt::join(namesakes, "\n"));
}

// nvcc hands its arguments to a shell, which would run or expand these.
void require_plain(const std::string& argument) {
  if (argument.find_first_of("$`\n") != std::string::npos) {
    throw InputError("nvcc cannot take a $, a backquote or a line break, as in {}. Rename it", argument);
  }
}

// nvcc works out the whole path, so the directory that warpfit runs in counts too.
void require_plain_source(const fs::path& source) {
  for (const fs::path& path : {fs::absolute(source), fs::weakly_canonical(source)}) {
    require_plain(path.string());
    if (path.string().find('"') != std::string::npos)
      throw InputError("nvcc cannot take a double quote, as in {}. Rename it", path.string());
  }
  if (source.filename().string().find(',') != std::string::npos)
    throw InputError("nvcc cannot take a comma in a file's name, as in {}. Rename it", source.string());
}

constexpr const char* alias_name = "warpfit-alias";

// nvcc garbles an apostrophe in these flags, and splits them at a comma. A link has neither.
void use_alias(PathFlag& flag) {
  if (flag.path.find_first_of("',") == std::string::npos || !fs::exists(flag.path)) return;
  const fs::path whole = fs::absolute(flag.path);
  const bool is_directory = fs::is_directory(whole);
  const fs::path directory = is_directory ? whole : whole.parent_path();
  const fs::path alias = cached_text("target", directory.string()).replace_filename(alias_name);
  if (alias.string().find_first_of("',") != std::string::npos) {
    throw InputError(
        "nvcc cannot take an apostrophe or a comma in {} {}. Rename it, or set WARPFIT_CACHE to a path "
        "without",
        flag.name, flag.path);
  }
  std::error_code made_before;
  fs::create_directory_symlink(directory, alias, made_before);
  flag.path = is_directory ? alias : alias / whole.filename();
}

fs::path without_alias(const fs::path& file) {
  fs::path plain;
  for (const fs::path& part : file)
    plain = part == alias_name ? fs::read_symlink(plain / part) : plain / part;
  return plain;
}

bool any_changed_since(fs::file_time_type start, const std::vector<fs::path>& files) {
  return std::ranges::any_of(files, [&](const fs::path& file) {
    std::error_code missing;
    const auto changed = fs::last_write_time(file, missing);
    // Files in the cache are written again, but never differently.
    return changed > start && changed <= fs::file_time_type::clock::now() &&
           !without_alias(file).string().starts_with(cache_directory().string());
  });
}

bool calls_openmp(const fs::path& object) {
  return object.extension() == ".o" &&
         std::ranges::any_of(elf_symbols(read_file(object)), [](const ElfSymbol& symbol) {
           return !symbol.is_defined && symbol.name.starts_with("omp_");
         });
}

}  // namespace

Finished run_nvcc(const std::vector<std::string>& arguments) {
  // An nvcc that is killed leaves its own files behind.
  const TempDirectory scratch;
  require_plain(scratch.path().string());
  CommandLine command{with_paths(arguments, use_alias), {{"TMPDIR", scratch.path().string()}}};
  command.arguments.insert(command.arguments.begin(), toolkit().nvcc.string());
  std::ranges::for_each(command.arguments, require_plain);
  Finished finished = run_quietly(command);
  if (finished.exit_code != 0)
    throw InputError("the build failed:\n{}", boost::trim_copy(finished.errors + finished.output));
  return finished;
}

fs::path compile(const fs::path& source, const std::string& mode, const std::vector<std::string>& flags) {
  require_plain_source(source);
  std::vector<std::string> arguments = flags;
  arguments.insert(arguments.end(), {mode, source.string()});
  const std::string recipe = recipe_of(arguments);
  const fs::path depfile = cache_directory() / (recipe + ".d");
  const auto product = [&](const std::string& key, const std::vector<fs::path>& inputs) {
    return cache_directory() /
           (digest_of(key + namesakes_of(inputs, flags), inputs) + (mode == "-c" ? ".o" : ".ptx"));
  };
  if (use_cached(depfile)) {
    if (fs::path known = product(recipe, parse_depfile(read_file(depfile))); use_cached(known)) return known;
  }
  const auto start = fs::file_time_type::clock::now();
  const TempDirectory work(cache_directory());
  const fs::path output = work.path() / "output";
  const fs::path new_depfile = work.path() / "output.d";
  arguments.insert(arguments.end(),
                   {"-MD", "-MF", new_depfile.string(), "-MT", "output", "-o", output.string()});
  run_nvcc(arguments);
  const std::vector<fs::path> inputs = parse_depfile(read_file(new_depfile));
  fs::path made = product(recipe, inputs);
  // What was built from a file's old content must not be found under its new one.
  if (any_changed_since(start, inputs)) made = product(output.string(), {});
  fs::rename(new_depfile, depfile);
  fs::rename(output, made);
  return made;
}

fs::path link(std::vector<fs::path> objects, const std::vector<std::string>& flags) {
  objects.push_back(installed_file("lib/libwarpfit_start_time.a"));
  std::vector<std::string> arguments = without_language(flags);
  arguments.insert(arguments.begin(), objects.begin(), objects.end());
  // compile_commands.json does not say what a target links.
  if (std::ranges::any_of(objects, calls_openmp)) arguments.emplace_back("-lgomp");
  // NVIDIA's wheels lack the lib64 that their nvcc looks in.
  if (const fs::path top = toolkit().bin.parent_path(); !fs::exists(top / "lib64") && fs::exists(top / "lib"))
    arguments.push_back("-L" + (top / "lib").string());
  fs::path program = cache_directory() / digest_of(recipe_of(arguments), objects);
  // A library that these lead to may have changed unseen.
  const bool has_own_libraries = std::ranges::any_of(
      flags, [](const std::string& flag) { return flag.starts_with("-L") || flag.starts_with("-Xlinker"); });
  if (use_cached(program) && !has_own_libraries) return program;
  const TempDirectory work(cache_directory());
  arguments.insert(arguments.end(), {"-o", (work.path() / "program").string()});
  run_nvcc(arguments);
  fs::rename(work.path() / "program", program);
  return program;
}

std::vector<fs::path> own_files_of(const fs::path& source, const std::vector<std::string>& flags) {
  require_plain_source(source);
  std::vector<std::string> arguments = flags;
  arguments.insert(arguments.end(), {"-MM", "-MT", "output", source.string()});
  std::vector<fs::path> files = parse_depfile(run_nvcc(arguments).output);
  std::ranges::transform(files, files.begin(), without_alias);
  std::erase_if(files, [&](const fs::path& file) {
    const std::string real = fs::weakly_canonical(file).string();
    return file != source && std::ranges::any_of(library_roots(), [&](const std::string& root) {
             return real.starts_with(root);
           });
  });
  return files;
}

std::vector<fs::path> parse_depfile(const std::string& text) {
  std::vector<fs::path> files;
  std::string name;
  for (std::size_t at = text.find(':') + 1; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : ' ';
    const char next = at + 1 < text.size() ? text[at + 1] : ' ';
    if (letter == '\\' && (next == ' ' || next == '#')) {
      name += text[++at];
    } else if (letter != ' ' && letter != '\n' && (letter != '\\' || next != '\n')) {
      name += letter;
    } else if (!name.empty()) {
      files.emplace_back(std::exchange(name, ""));
    }
  }
  return files;
}

}  // namespace warpfit
