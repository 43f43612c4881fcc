#pragma once

#include "source/codebase.hpp"

namespace warpfit::source {

// The names of the __restrict__ parameters, by the name of their kernel. Of kernels that share a name, it
// gives those that all have.
std::map<std::string, std::set<std::string>> restricted_parameters(const Texts& texts);

// Of the only kernel of this name in the file. None where there is no such kernel.
std::vector<std::string> parameter_names(const File& file, std::string_view kernel);

}  // namespace warpfit::source
