#pragma once

#include <optional>

#include "intake/target.hpp"

namespace warpfit {

// `source` with another value for the macro or constant `name`. Empty where it defines none.
std::optional<std::string> redefine(std::string source, const std::string& name, const std::string& value);

struct VariedSources {
  std::string setting;
  Sources sources;
};

// The sources for each combination of constants. The user's files are never changed: where one defines a
// constant, the build takes a copy. A constant that nothing defines gets its first value in `original`.
std::vector<VariedSources> vary(Sources& original, const std::vector<Choices>& constants, int capability);

}  // namespace warpfit
