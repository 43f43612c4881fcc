#include "run/python.hpp"

#include "support/environment.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

void search_first(CommandLine& command, const char* variable, const fs::path& directory) {
  if (directory.string().find(':') != std::string::npos)
    throw InputError("{} cannot hold a path with a colon, such as {}. Rename it", variable,
                     directory.string());
  const std::string rest = environment(variable);
  command.environment[variable] = directory.string() + (rest.empty() ? "" : ":" + rest);
}

}  // namespace

void use_virtual_gpu(CommandLine& command, const fs::path& directory) {
  // A wheel can hold no link.
  fs::create_symlink(installed_file("lib/libwarpfit_cudart.so"), directory / "libcuda.so.1");
  search_first(command, "LD_LIBRARY_PATH", directory);
  search_first(command, "PYTHONPATH", installed_file("share/warpfit/hooks"));
  command.environment["TRITON_LIBCUDA_PATH"] = directory;
}

}  // namespace warpfit
