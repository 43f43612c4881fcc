#pragma once

#include <optional>

#include "intake/target.hpp"

namespace warpfit {

struct Site {
  std::string file;
  int line = 0;
};

// The position of <<<, or of << < as some editors write it, or npos.
std::size_t find_chevrons(const std::string& code, std::size_t from = 0);

// Where these files launch a kernel of this name. Empty unless there is exactly one such place.
std::optional<Site> find_launch_site(const std::vector<fs::path>& files, const std::string& kernel);

}  // namespace warpfit
