#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "launch/launch.hpp"
#include "support/files.hpp"

namespace warpfit::inject {

// This process's reports to the capture directory.
class Parts {
 public:
  explicit Parts(fs::path directory);

  const fs::path& directory() const { return directory_; }

  void add(const Launch& launch);
  void replace_tally(const std::vector<Launch>& launches);
  // Never throws, since it is the last resort of the callbacks.
  void add_loss(const std::string& cause) noexcept;

 private:
  std::string next_name();

  fs::path directory_;
  std::string process_;
  std::atomic<int> written_{0};
};

}  // namespace warpfit::inject
