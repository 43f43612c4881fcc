#include "report/report.hpp"

#include <algorithm>

#include "launch/signature.hpp"

namespace warpfit {

ExitCode exit_code_of(const Report& report) {
  bool is_whole = report.problems.empty() && report.program_exit_code == 0;
  for (const LaunchReport& entry : report.launches) {
    if (std::ranges::count(entry.launch.findings, Severity::error, &Finding::severity) > 0)
      return error_found;
    is_whole &= entry.left_out || entry.launch.obstacle.empty();
  }
  return is_whole ? no_error : incomplete;
}

Fit fit_of(const Device& device, const Resources& resources, const Shape& shape) {
  Fit fit{
      occupancy(device.architecture, resources, shape.block_threads(), static_cast<int>(shape.shared_bytes))};
  if (const int wave = fit.occupancy.blocks_per_sm * device.sms; wave > 0)
    fit.waves = static_cast<double>(shape.blocks()) / wave;
  return fit;
}

std::vector<Rejection> rejections_of(const Tuning& tuning) {
  std::vector<Rejection> rejections;
  for (const Trial& trial : tuning.trials) {
    if (trial.verdict.passed()) continue;
    auto group = std::ranges::find(rejections, trial.verdict.reason, &Rejection::reason);
    if (group == rejections.end()) group = rejections.insert(group, {trial.verdict.reason, {}});
    group->shapes.push_back(trial.shape);
  }
  return rejections;
}

std::string line_to_paste(const Launch& launch, const Shape& shape) {
  // Template arguments that are too long to read were deduced, or come from a library.
  constexpr std::size_t longest_callee = 48;
  const Signature signature = parse_signature(launch.symbol);
  return (signature.callee.size() <= longest_callee ? signature.callee : signature.name) + to_string(shape) +
         "(...)";
}

std::string argument_to_change(const Tuning& tuning) {
  if (tuning.block_argument < 0) return "";
  return fmt::format(" and {} as argument {}", tuning.best.block[0], tuning.block_argument + 1);
}

std::string line_to_paste(const Launch& launch, const Tuning& tuning) {
  return line_to_paste(launch, tuning.best) + argument_to_change(tuning);
}

}  // namespace warpfit
