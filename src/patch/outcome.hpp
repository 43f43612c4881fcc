#pragma once

#include <optional>

#include "patch/change.hpp"
#include "source/edits.hpp"
#include "tune/site.hpp"
#include "tune/timing.hpp"

// What tuning a program comes to.
namespace warpfit {

// For one launch. Only its site's lead has trials.
struct Tuning {
  Launch best;  // the original where nothing beats it
  PairedTiming timing{};
  Verdict match{};
  std::string setting{};  // of the constants that `best` needs
  int block_argument = -1;
  std::string usage{};
  bool has_free_grid = false;
  Cache cache = Cache::flushed;
  std::vector<Trial> trials{};
  std::vector<std::string> notes{};
  std::uint64_t bytes_moved = 0;  // 0 where unknown
};

struct LaunchOutcome {
  std::optional<Tuning> tuning{};
  std::string skip_reason{};  // why there is none
  bool is_left_out = false;   // on purpose, which is no failure
  std::vector<Finding> findings{};
};

// A rewrite that the patch makes only on request.
struct Offer {
  std::string summary;
  std::string option;  // that asks for it
  double speedup = 1;  // of the site's heaviest launch, over that in the patch
  double error = 0;    // the largest relative one
};

// What the patch makes of a site's kernel.
struct RewriteOutcome {
  std::string summary;
  Launch launch;  // the heaviest
  double microseconds = 0;
  Verdict match{};
  std::vector<Gain> gains{};
  // The part of the GPU whose throughput it is nearest to, and how near. Empty where that is unknown.
  std::string limit{};
  double share_of_limit = 0;
};

struct SiteOutcome {
  Site site;
  std::size_t lead = 0;
  // What the patch does to it.
  double speedup = 1;
  std::vector<std::string> changes{};
  std::optional<RewriteOutcome> rewrite{};
  std::vector<Offer> offers{};
  std::string library_call{};  // that would replace its kernel
  // Of its `best`.
  std::string advice{};  // the change in words, where the patch does not hold it
  std::string gap{};     // why that is only a suggestion
  std::uint64_t launches_verified = 0;
};

struct Patch {
  std::vector<source::Edit> edits{};
  source::Texts before{};  // of all the user's files
  std::string diff{};
  PairedTiming kernels{};
  std::optional<PairedTiming> wall{};
  bool was_throttled = false;
  // As in its Allowance.
  bool reorders = false;
  bool resizes = false;
  std::string gap{};  // why it is only a suggestion
};

struct VariantOutcome {
  std::string setting;
  double speedup = 0;     // of all tuned launches together
  std::string failure{};  // why it cannot be used
};

struct ProgramOutcome {
  std::vector<LaunchOutcome> launches{};
  std::vector<SiteOutcome> sites{};  // those that were wanted
  Patch patch{};                     // verified on the whole program
  Patch suggestion{};
  std::vector<VariantOutcome> variants{};
};

}  // namespace warpfit
