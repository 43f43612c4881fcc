#include "report/check_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace warpfit {
namespace {

bool has_error(const std::vector<Fault>& faults) {
  return std::ranges::any_of(faults,
                             [](const Fault& fault) { return fault.finding.severity == Severity::error; });
}

}  // namespace

void CheckReport::add_run(CheckResult result, int exit_code, const std::string& label,
                          const std::vector<Suppression>& suppressions) {
  bool fails = false;
  const auto sift = [&](std::vector<Fault>& found) {
    suppressed +=
        std::erase_if(found, [&](const Fault& fault) { return is_suppressed(fault, suppressions); });
    fails |= has_error(found);
  };
  bool is_whole = result.problems.empty() && exit_code == 0;
  std::map<std::tuple<std::string, Shape, SourceLine, bool>, std::size_t> positions;
  for (CheckedLaunch& launch : result.launches) {
    sift(launch.faults);
    is_whole &= launch.skip_reason.empty();
    launch.label = label;
    const auto [position, is_new] = positions.try_emplace(
        {launch.symbol, launch.shape, launch.site, launch.has_more_shapes}, launches.size());
    if (is_new) {
      launches.push_back(std::move(launch));
    } else {
      merge_launch(launches[position->second], launch);
    }
  }
  sift(result.faults);
  for (Fault& fault : result.faults) merge_fault(faults, std::move(fault));

  if (exit_code != 0 && !result.was_ended) {
    result.problems.push_back("the program itself failed, with " + describe_exit(exit_code));
    if (program_exit_code == 0) program_exit_code = exit_code;
  }
  for (const std::string& problem : result.problems)
    problems.push_back(label.empty() ? problem : fmt::format("with {}, {}", label, problem));
  if (!label.empty() && (fails || is_whole)) (fails ? failing_labels : passing_labels).push_back(label);
}

ExitCode exit_code_of(const CheckReport& report) {
  bool is_whole = report.problems.empty();
  for (const CheckedLaunch& launch : report.launches) {
    if (has_error(launch.faults)) return error_found;
    is_whole &= launch.skip_reason.empty();
  }
  return has_error(report.faults) ? error_found : is_whole ? no_error : incomplete;
}

}  // namespace warpfit
