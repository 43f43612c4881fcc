#pragma once

#include <algorithm>
#include <set>

#include "cli/machine.hpp"
#include "cli/progress.hpp"
#include "intake/record.hpp"
#include "launch/signature.hpp"
#include "report/report.hpp"

// The steps from a target to a report that the commands share.
namespace warpfit {

InputError no_kernel_matches(const std::string& pattern, const std::set<std::string>& names);

// Keeps the kernels or launches that match. It is an error if that leaves none.
template <class Item>
void keep_matching(std::vector<Item>& items, const std::string& pattern) {
  std::set<std::string> names;
  for (const Item& item : items) names.insert(parse_signature(item.symbol).name);
  std::erase_if(items, [&](const Item& item) { return !matches_kernel(pattern, item.symbol); });
  if (items.empty() && !names.empty()) throw no_kernel_matches(pattern, names);
}

// The same error, before a long run.
template <class Item>
void require_match(std::vector<Item> items, const std::string& pattern) {
  keep_matching(items, pattern);
}

struct Captured {
  Capture capture;
  std::vector<Variant> variants{};
};

// Builds and runs the target as needed, once more for each --vary setting. New files go to `directory`.
Captured capture_target(const Options& options, Target target, const Machine& machine,
                        const fs::path& directory, Progress& progress, bool only_times = false);

Report report_on(const Captured& captured, const Device& device);

// What every check finds in its snapshots.
std::vector<Finding> errors_of(const Emulator& emulator, const Launch& launch);

// Adds the place of each launch, and prints.
ExitCode finish(const Options& options, const Target& target, Report report);

}  // namespace warpfit
