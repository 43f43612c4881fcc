#pragma once

#include <cstdint>

#include "core/source_line.hpp"

namespace warpfit {

// How often one line of the host's code did again what it had done before: copy the same host buffer, or free
// a buffer of the same size.
struct RepeatedCall {
  enum class Kind : std::uint8_t { copy, free };

  Kind kind = Kind::copy;
  SourceLine site{};
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;  // of them all
};

}  // namespace warpfit
