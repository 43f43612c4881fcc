#pragma once

#include <string>
#include <vector>

#include "tune/race.hpp"

namespace warpfit {

// What the search for one launch found.
struct Tuning {
  Shape best;           // the original's where nothing beats it
  Resources resources;  // of the build that `best` runs
  Duel duel{};
  Verdict match{};
  std::string usage{};
  bool has_free_grid = false;
  std::vector<Trial> trials{};
  std::vector<std::string> notes{};
  std::uint64_t bytes_moved = 0;  // 0 where unknown
  int block_argument = -1;        // that must be set to the block's width, or none
};

struct TuneOptions {
  bool warm_cache = false;
  double tolerance = -1;  // negative for the default of each element type
};

// Where launches are run again.
struct Bench {
  const Device& device;
  OpenReplayer open;
  std::string directory;  // of the capture
  TuneOptions options{};
  Trials::Observer observer{};
  // Looks for a fault that the original lacks: in the pick, and briefly in each shape that takes a predicted
  // lead.
  std::function<Verdict(const Launch& original, const Launch& varied, const Shape&, int block_argument,
                        bool is_pick)>
      inspect{};
  bool predicts = false;  // then a time is cheap, and a run is dear
};

// Searches the shapes of `varied`, which is `original` or the same launch from a build with other constants.
// Throws where no launch can be checked, or where none of that build's gives the original's results.
Tuning tune_launch(const Bench& bench, const Launch& original, const Launch& varied);

}  // namespace warpfit
