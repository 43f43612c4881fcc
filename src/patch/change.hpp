#pragma once

#include "source/rewrite.hpp"
#include "trace/request.hpp"
#include "tune/site.hpp"
#include "tune/tuning.hpp"

namespace warpfit {

// What a change does to one site.
struct SiteChange {
  std::size_t site = 0;
  Pick pick{};
  std::vector<std::size_t> originals{};  // the site's launches, in the pick's order
  std::vector<Launch> launches{};        // what becomes of each
  int block_argument = -1;               // that the source ties to the block, or none
};

// One of the changes that make up a rewrite, in the order in which they were made.
struct Gain {
  std::string change;
  double speedup = 1;  // over those before it
  double share = 0;    // of the logarithm of their product
};

// The smallest part of a patch: it is kept or dropped whole.
struct Change {
  std::vector<SiteChange> sites{};
  std::vector<source::Rewrite> rewrites{};
  std::vector<source::Edit> edits{};  // in place of those, where a shard has already made them
  // What no edit can do is tried by these.
  std::map<std::string, std::string> definitions{};
  std::vector<ShapeOverride> overrides{};
  std::string why_no_edit{};

  std::string setting{};  // "TILE=32", where it changes a constant that takes a build
  bool resizes = false;
  // These are set where it rewrites a kernel.
  std::vector<std::string> kinds{};
  std::string summary{};
  std::vector<Gain> gains{};
  bool is_displaced = false;  // by such a change, though it passed
  std::string gap{};          // why it is only a suggestion
  std::string failure{};      // why it was dropped

  bool is_edit() const { return why_no_edit.empty(); }
};

using Changes = std::vector<Change*>;

}  // namespace warpfit
