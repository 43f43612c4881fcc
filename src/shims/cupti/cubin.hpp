#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpfit::cupti {

struct CubinSymbols {
  std::vector<std::string> functions;
  std::vector<std::string> variables;
};

// What a cubin defines. Throws on a malformed image.
CubinSymbols read_symbols(std::string_view cubin);

}  // namespace warpfit::cupti
