#pragma once

#include <cstdint>

#include "core/source_line.hpp"

namespace warpfit {

// How often one line of the host's code did again what it had done before: copy the same host buffer, free a
// buffer of the same size, or wait for a kernel.
struct RepeatedCall {
  enum class Kind : std::uint8_t { copy, free, wait };

  Kind kind = Kind::copy;
  SourceLine site{};
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;  // of them all
  double microseconds = 0;  // where they were timed; a free counts its allocation too
};

}  // namespace warpfit
