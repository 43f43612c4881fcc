#pragma once

#include "patch/outcome.hpp"
#include "patch/screening.hpp"

namespace warpfit {

// What the search over the kernels' own code found.
struct Rewriting {
  struct Remarks {
    std::vector<Offer> offers{};
    std::string note{};  // why its kernel is not rewritten
    std::string library_call{};
  };

  std::vector<Change> changes{};             // one for each kernel, with all its sites
  std::map<std::size_t, Remarks> remarks{};  // by site
};

Rewriting search_rewrites(const TuningJob& job, const std::vector<SiteSearch>& searches,
                          const std::vector<Screening>& screenings);

}  // namespace warpfit
