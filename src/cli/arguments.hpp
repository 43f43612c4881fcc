#pragma once

#include <optional>

#include "workflows/options.hpp"

namespace warpfit {

struct Invocation {
  std::string command;
  Options options;
};

// Nothing where the words ask for help, the version or a completion script, which is then printed.
std::optional<Invocation> parse_arguments(std::vector<std::string> words);

}  // namespace warpfit
