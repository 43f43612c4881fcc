#pragma once

#include "patch/program.hpp"

namespace warpfit {

// What holds a launch back, as `explain` sees it.
struct Diagnosis {
  std::set<FindingId> losses{};
  bool is_at_its_limit = false;  // of the memory's speed, or of the launch's own cost
};

struct RewriteOptions {
  bool shape_only = false;
  bool assumes_no_overlap = false;
  std::vector<std::string> precision_changes{};  // that the patch may make
};

// What each step of tuning a program works on.
struct TuningJob {
  const Bench& bench;
  const std::vector<Launch>& launches;
  const std::vector<Site>& sites;
  std::vector<std::string> why_left_out;  // by site; empty for those to tune
  Program* program;                       // null for a binary or a capture
  ShowProgress show;
  // For a machine with no GPU: the time of one launch. It throws Error for a launch that is faulty.
  std::function<double(const Launch&)> predict{};
  // These throw Error, with the reason, for a launch that the CPU cannot run.
  std::function<Diagnosis(const Launch&)> diagnose{};
  std::function<void(const Launch&)> require_clean{};  // and this one for a launch with an error
  RewriteOptions rewriting{};

  bool is_wanted(std::size_t site) const { return why_left_out[site].empty(); }

  bool has_launch_line() const {
    return program != nullptr && !program->executable().sources.launch_line.empty();
  }
  double wanted_microseconds() const {
    double sum = 0;
    for (std::size_t site = 0; site < sites.size(); ++site)
      sum += is_wanted(site) ? sites[site].microseconds : 0;
    return sum;
  }
  // Whether the site is worth other builds.
  bool is_heavy(std::size_t site) const { return sites[site].microseconds >= 0.05 * wanted_microseconds(); }
  double microseconds_saved(const Change& change) const {
    double sum = 0;
    for (const SiteChange& own : change.sites)
      sum += sites[own.site].microseconds * (1 - 1 / own.pick.speedup);
    return sum;
  }
};

}  // namespace warpfit
