#include "intake/nvcc.hpp"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "support/digest.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// All that decides a build, but for the content of files.
std::string recipe_of(const std::vector<std::string>& arguments) {
  std::string recipe =
      fmt::format("{}\n{}\n{}", nvcc_path().string(),
                  fs::last_write_time(nvcc_path()).time_since_epoch().count(), fs::current_path().string());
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

// nvcc hands its arguments to a shell, which would run or expand these.
void require_plain(const std::string& argument) {
  if (argument.find_first_of("$`\n") != std::string::npos) {
    throw InputError("nvcc cannot take a $, a backquote or a line break, as in {}. Rename it", argument);
  }
}

}  // namespace

const fs::path& nvcc_path() {
  static const fs::path path = [] {
    for (const std::string& name :
         {std::string("nvcc"), environment("CUDA_HOME") + "/bin/nvcc", std::string(WARPFIT_NVCC)}) {
      if (const auto found = find_program(name)) return fs::canonical(*found);
    }
    throw InputError("nvcc was not found. Install the CUDA toolkit, and put nvcc in PATH or set CUDA_HOME");
  }();
  return path;
}

Finished run_nvcc(const std::vector<std::string>& arguments) {
  std::ranges::for_each(arguments, require_plain);
  Command command{arguments};
  command.arguments.insert(command.arguments.begin(), nvcc_path().string());
  Finished finished = run_quietly(command);
  if (finished.exit_code != 0)
    throw InputError("the build failed:\n{}", boost::trim_copy(finished.errors + finished.output));
  return finished;
}

const std::vector<std::string>& library_roots() {
  static const std::vector<std::string> roots = [] {
    // The nvcc in PATH may be a script, so only nvcc itself knows where its toolkit lies.
    constexpr std::string_view label = "#$ _HERE_=";
    const std::string steps = run_nvcc({"--dryrun", "-E", "-x", "cu", "/dev/null"}).errors;
    const std::size_t start = steps.find(label) + label.size();
    const fs::path bin = steps.substr(start, steps.find('\n', start) - start);
    std::vector<std::string> found{"/usr/include/", "/usr/lib/"};
    // Some compilers resolve links in the paths that they note, and some do not.
    for (const fs::path& toolkit : {bin / "..", bin.parent_path(), fs::weakly_canonical(bin).parent_path()}) {
      for (const char* below : {"include/", "targets/"}) found.push_back(toolkit / below);
    }
    return found;
  }();
  return roots;
}

fs::path cache_directory() {
  fs::path directory = environment("WARPFIT_CACHE");
  if (directory.empty()) {
    const fs::path caches = environment("XDG_CACHE_HOME");
    directory = (caches.empty() ? fs::path(environment("HOME")) / ".cache" : caches) / "warpfit";
  }
  std::error_code error;
  fs::create_directories(directory, error);
  if (error)
    throw InputError("cannot keep builds in {}: {}. Set WARPFIT_CACHE", directory.string(), error.message());
  return fs::absolute(directory);
}

fs::path cached_text(const std::string& name, const std::string& content) {
  fs::path file = cache_directory() / digest(content) / name;
  fs::create_directories(file.parent_path());
  if (!fs::exists(file)) write_file(file, content);
  return file;
}

fs::path compile(const fs::path& source, const std::string& mode, const std::vector<std::string>& flags) {
  std::vector<std::string> arguments = flags;
  arguments.insert(arguments.end(), {mode, source.string()});
  const std::string recipe = recipe_of(arguments);
  const fs::path depfile = cache_directory() / (recipe + ".d");
  const auto product = [&] {
    return cache_directory() /
           (digest_of(recipe, parse_depfile(read_file(depfile))) + (mode == "-c" ? ".o" : ".ptx"));
  };
  if (fs::exists(depfile)) {
    if (fs::path known = product(); fs::exists(known)) return known;
  }
  const TempDirectory work(cache_directory());
  const fs::path output = work.path() / "output";
  const fs::path new_depfile = work.path() / "output.d";
  arguments.insert(arguments.end(),
                   {"-MD", "-MF", new_depfile.string(), "-MT", "output", "-o", output.string()});
  run_nvcc(arguments);
  fs::rename(new_depfile, depfile);
  fs::path made = product();
  fs::rename(output, made);
  return made;
}

std::vector<std::string> without_language(std::vector<std::string> flags) {
  for (auto flag = flags.begin(); (flag = std::ranges::find(flags, "-x")) != flags.end();)
    flags.erase(flag, flag + 2);
  return flags;
}

fs::path link(const std::vector<fs::path>& objects, const std::vector<std::string>& flags) {
  std::vector<std::string> arguments = without_language(flags);
  arguments.insert(arguments.begin(), objects.begin(), objects.end());
  fs::path program = cache_directory() / digest_of(recipe_of(arguments), objects);
  // A library that -L leads to may have changed unseen.
  const bool has_own_libraries =
      std::ranges::any_of(flags, [](const std::string& flag) { return flag.starts_with("-L"); });
  if (fs::exists(program) && !has_own_libraries) return program;
  const TempDirectory work(cache_directory());
  arguments.insert(arguments.end(), {"-o", (work.path() / "program").string()});
  run_nvcc(arguments);
  fs::rename(work.path() / "program", program);
  return program;
}

std::vector<fs::path> own_files_of(const fs::path& source, const std::vector<std::string>& flags) {
  std::vector<std::string> arguments = flags;
  arguments.insert(arguments.end(), {"-MM", "-MT", "output", source.string()});
  std::vector<fs::path> files = parse_depfile(run_nvcc(arguments).output);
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
