#pragma once

#include "replay/census.hpp"
#include "replay/compare.hpp"
#include "replay/fill.hpp"

namespace warpfit {

// One launch serves all spans: each block takes one tile of one of them.
inline constexpr std::uint64_t tile_words = 16384;
inline constexpr int tile_threads = 256;

struct SpanJob {
  Range live;
  std::uint64_t captured = 0;  // the address of the copy that start states are made from
  Start start{};
  std::uint64_t expected = 0;  // the address of the reference, or 0 where that is still its start state
  Start expected_start{};
  Tolerance tolerance{};
  std::uint64_t first_tile = 0;
};

}  // namespace warpfit
