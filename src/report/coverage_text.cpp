#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "report/wording.hpp"
#include "support/text.hpp"

namespace warpfit {

namespace {

std::string describe_other_blocks(const LaunchReport& entry) {
  std::string text = fmt::format("{}, at other block sizes:\n", title_of(entry.launch));
  for (const OtherBlock& other : entry.other_blocks) {
    const std::string where = other.place.file.empty() ? "" : " at " + to_string(other.place);
    text += fmt::format("  {:<28}{}\n", to_string(other.shape, entry.launch.dialect),
                        other.is_safe ? "safe" : fmt::format("{}{}: {}", other.id, where, other.reason));
  }
  return text + "\n";
}

// One line for each kernel, launching line and kind of reason.
std::string describe_skips(const Report& report, bool verbose) {
  std::vector<std::pair<const Launch*, std::size_t>> firsts;
  std::map<std::tuple<std::string, SourceLine, std::string>, std::size_t> positions;
  for (const LaunchReport& entry : report.launches) {
    const Launch& launch = entry.launch;
    if (launch.skip_reason.empty()) continue;
    const auto [position, is_new] = positions.try_emplace(
        {launch.symbol, launch.site, without_numbers(launch.skip_reason)}, firsts.size());
    if (is_new || verbose) {
      firsts.emplace_back(&launch, 0);
    } else {
      firsts[position->second].second += launch.has_more_shapes ? launch.totals.count : 1;
    }
  }
  std::string text;
  for (const auto& [launch, others] : firsts)
    text += fmt::format("Not checked in full: {}{}: {}.\n", title_of(*launch), and_more(others),
                        launch->skip_reason);
  return text;
}

}  // namespace

std::string describe_coverage(const Report& report, bool verbose) {
  std::string text;
  for (const LaunchReport& entry : report.launches) {
    if (!entry.other_blocks.empty()) text += describe_other_blocks(entry);
  }
  for (const LaunchReport& entry : report.launches) {
    const Totals& totals = entry.launch.totals;
    if (verbose)
      text +=
          fmt::format("{}: {}, {} of {} checked\n", title_of(entry.launch), count_of(totals.count, "launch"),
                      totals.blocks_checked, count_of(totals.blocks, "block"));
  }
  return text + describe_skips(report, verbose);
}

std::string count_findings(const Report& report) {
  const std::vector<Cause> causes = causes_of(report);
  const std::size_t errors = std::ranges::count_if(causes, &Finding::is_error, &Cause::finding);
  return fmt::format("{}, {}{}{}", count_of(errors, "error"), count_of(causes.size() - errors, "warning"),
                     report.suppressed == 0 ? "" : fmt::format(", {} suppressed", report.suppressed),
                     exit_code_of(report) == incomplete ? ", but the check is incomplete" : "");
}

std::string describe_totals(const Report& report) {
  std::string text;
  if (const auto [failing, passing] = labels_of(report); !failing.empty()) {
    text = fmt::format("It first fails with {}.", failing[0]);
    if (failing.size() > 1)
      text += fmt::format(" It also fails with {}.", fmt::join(failing.begin() + 1, failing.end(), "; "));
    text += passing.empty() ? "\n" : fmt::format(" It passes with {}.\n", fmt::join(passing, "; "));
  }
  std::uint64_t launches = 0;
  std::set<std::string> kernels;
  for (const LaunchReport& entry : report.launches) {
    launches += entry.launch.totals.count;
    kernels.insert(entry.launch.symbol);
  }
  return text + fmt::format("{} of {} on the CPU, as {}: {}.\n", count_of(launches, "launch"),
                            count_of(kernels.size(), "kernel"), report.device.name, count_findings(report));
}

}  // namespace warpfit
