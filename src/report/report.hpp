#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "explain/explanation.hpp"
#include "patch/outcome.hpp"
#include "trace/trace.hpp"

namespace warpfit {

// The same launch at another block size.
struct OtherBlock {
  Shape shape;
  bool is_safe = false;
  std::string id{};  // of the first error, or "different-results" or "unchecked"
  std::string reason{};
  SourceLine place{};
};

struct LaunchReport {
  Launch launch;
  std::optional<Tuning> tuning{};
  bool is_left_out = false;  // on purpose, which is no failure
  std::optional<Explanation> explanation{};
  std::vector<Loss> fixed{};          // by the pick
  std::vector<Loss> left{};           // in the pick
  std::optional<SiteOutcome> site{};  // where this launch is its lead
  std::vector<OtherBlock> other_blocks{};
};

// With its losses.
void for_each_finding(LaunchReport& entry, const std::function<void(Finding&)>& visit);

enum class Job { capture, tune, explain, check };

// What a command found out about a program's launches. Why one was not handled is in its `skip_reason`.
struct Report {
  Job job;
  Device device;
  int program_exit_code = 0;
  std::vector<LaunchReport> launches{};
  std::vector<std::string> problems{};  // that kept the job from being done in full
  std::vector<Run> runs{};
  std::size_t suppressed = 0;
  bool is_predicted = false;
  std::string log_tail{};  // of the program's output, where it failed
  Totals totals{};         // of all its launches, whatever --kernel says

  bool is_sampled() const { return totals.launches_skipped + totals.launches_partial != 0; }

  Patch patch{};
  Patch suggestion{};
  std::string patch_file{};
  bool is_applied = false;
  std::vector<VariantOutcome> variants{};
};

// The report's launches must be those that were tuned, in their order.
void add_outcome(Report& report, ProgramOutcome outcome);

// The --let values whose runs have an error, and those whose runs are clean and complete.
struct Labels {
  std::vector<std::string> failing;
  std::vector<std::string> passing;
};

Labels labels_of(const Report& report);

enum ExitCode { no_error = 0, error_found = 1, bad_input = 2, incomplete = 3 };

ExitCode exit_code_of(const Report& report);

// "exit code 139 (Segmentation fault)".
std::string describe_exit(int exit_code);

// "Measured on H100 (132 SMs)".
std::string describe_basis(const Report& report);

// What a sampled run left out, and what follows from that.
std::string describe_sampling(const Report& report);

// The launch with the most to gain. Null where there is none.
const LaunchReport* leading_launch(const Report& report);
bool is_changed(const LaunchReport& entry);

std::span<const Loss> losses_of(const LaunchReport& entry);
// "costs 70.0 us of 96.0 us".
std::string cost_of(const Loss& loss, const Explanation& explanation);

// How a shape fills a device.
struct Fit {
  Occupancy occupancy;
  double waves = 0;  // 0 where unknown
};

Fit fit_of(const Device& device, const Resources& resources, const Shape& shape);
// "occupancy 94% (warp slots), 0.08 waves".
std::string describe(const Fit& fit);

// With its template arguments, unless they are too long to read.
std::string short_callee(const Launch& launch);

// "scale<float><<<264, 256>>>(...)".
std::string line_to_paste(const Launch& launch, const Shape& shape);
std::string line_to_paste(const Launch& launch, const Tuning& tuning);
// " with TILE=32", or nothing.
std::string with_setting(const Tuning& tuning);
// Empty where the bytes are unknown, or the kernel cannot have moved them all in that time.
std::optional<double> gb_per_second(const Report& report, const Tuning& tuning, double microseconds);

}  // namespace warpfit
