#include "support/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "support/error.hpp"

namespace warpfit {

std::string read_file(const fs::path& path) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  if (error) throw InputError("cannot read {}: {}", path.string(), error.message());
  std::string content(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(content.data(), static_cast<std::streamsize>(size))) {
    throw InputError("cannot read {}: {}", path.string(), std::strerror(errno));
  }
  return content;
}

void write_file(const fs::path& path, std::string_view content) {
  const fs::path partial = fmt::format("{}.{}.partial", path.string(), gettid());
  std::ofstream file(partial, std::ios::binary);
  file.write(content.data(), static_cast<std::streamsize>(content.size()));
  file.close();
  if (!file) {
    const std::string cause = std::strerror(errno);
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw Error("cannot write {}: {}", path.string(), cause);
  }
  fs::rename(partial, path);
}

fs::path installation_root() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

fs::path installed_file(const fs::path& relative) {
  fs::path path = installation_root() / relative;
  if (!fs::exists(path)) throw Error("{} is missing: build or install warpfit again", path.string());
  return path;
}

TempDirectory::TempDirectory(const fs::path& parent) {
  std::string name = (fs::absolute(parent) / "warpfit-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) {
    throw InputError("cannot create a directory in {}: {}", parent.string(), std::strerror(errno));
  }
  path_ = name;
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace warpfit
