#include "build/toolkit.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <regex>

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/process.hpp"

namespace warpfit {
namespace {

// The runtime's shim would misread the calls and the structs of any other.
bool is_supported(const std::string& version) {
  return version.starts_with("13.") || (version.starts_with("12.") && std::stoi(version.substr(3)) >= 4);
}

Toolkit describe(const fs::path& nvcc) {
  const Finished steps = run_quietly({{nvcc.string(), "--dryrun", "-E", "-x", "cu", "/dev/null"}});
  const auto found = [&](const char* pattern) {
    std::smatch match;
    if (steps.exit_code == 0 && std::regex_search(steps.errors, match, std::regex(pattern)))
      return match.str(1);
    throw InputError("{} does not work. It needs g++, and says: {}", nvcc.string(),
                     boost::trim_copy(steps.errors + steps.output));
  };
  return {fs::canonical(nvcc),
          fmt::format("{}.{}.{}", found("VER_MAJOR__=([0-9]+)"), found("VER_MINOR__=([0-9]+)"),
                      found("VER_BUILD__=([0-9]+)")),
          found("#\\$ _HERE_=(.*)")};
}

Toolkit find_toolkit() {
  const fs::path wheels = installation_root().parent_path() / "nvidia/cu13";
  std::string cause = "nvcc was not found";
  for (const fs::path& name :
       {fs::path("nvcc"), fs::path(environment("CUDA_HOME") + "/bin/nvcc"), wheels / "bin/nvcc",
        fs::path(WARPFIT_NVCC), fs::path("/usr/local/cuda/bin/nvcc")}) {
    const auto nvcc = find_program(name.string());
    if (!nvcc) continue;
    Toolkit found = describe(fs::canonical(*nvcc));
    if (is_supported(found.version)) return found;
    cause = fmt::format("{} is of CUDA {}", nvcc->string(), found.version);
  }
  throw InputError(
      "{}. warpfit needs CUDA 12.4 to 13: put its nvcc in PATH, set CUDA_HOME, or install warpfit with pip "
      "and its "
      "[cuda] extra",
      cause);
}

}  // namespace

const Toolkit& toolkit() {
  static const Toolkit found = find_toolkit();
  return found;
}

const std::vector<std::string>& library_roots() {
  static const std::vector<std::string> roots = [] {
    const fs::path& bin = toolkit().bin;
    std::vector<std::string> found{"/usr/include/", "/usr/lib/"};
    // Some compilers resolve links in the paths that they note, and some do not.
    for (const fs::path& top : {(bin / "..").lexically_normal(), fs::weakly_canonical(bin).parent_path()}) {
      for (const char* below : {"include/", "targets/"}) found.push_back(top / below);
    }
    return found;
  }();
  return roots;
}

}  // namespace warpfit
