#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace warpfit {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path);

// Readers see the old file or the whole new one, never a part.
void write_file(const fs::path& path, std::string_view content);

// What holds bin, lib, libexec and share.
fs::path installation_root();

// A file that ships with warpfit, by its path below the installation's root.
fs::path installed_file(const fs::path& relative);

// A private directory that is removed with its content, unless it was moved away.
class TempDirectory {
 public:
  explicit TempDirectory(const fs::path& parent = fs::temp_directory_path());
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace warpfit
