#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tune/program.hpp"

namespace warpfit {

struct LaunchReport {
  Launch launch;
  std::string file{};  // of the launch, where known
  int line = 0;
  std::optional<Tuning> tuning{};
  bool left_out = false;  // by --top, which is no failure
};

// What a command found out about a program's launches. Why one was not handled is in its `obstacle`.
struct Report {
  Device device;
  int program_exit_code = 0;
  std::vector<LaunchReport> launches{};
  std::vector<std::string> problems{};  // that kept the job from being done in full
  bool warm_cache = false;
  std::string setting{};
  std::vector<VariantResult> variants{};
};

enum ExitCode { no_error = 0, error_found = 1, bad_input = 2, incomplete = 3 };

ExitCode exit_code_of(const Report& report);

// How a shape fills a device.
struct Fit {
  Occupancy occupancy;
  double waves = 0;  // 0 where unknown
};

Fit fit_of(const Device& device, const Resources& resources, const Shape& shape);

// Shapes that failed for one reason.
struct Rejection {
  std::string reason;
  std::vector<Shape> shapes;
};

std::vector<Rejection> rejections_of(const Tuning& tuning);

// "scale<float><<<264, 256>>>(...)".
std::string line_to_paste(const Launch& launch, const Shape& shape);
std::string line_to_paste(const Launch& launch, const Tuning& tuning);
// Words to follow the pick's shape; empty for most kernels.
std::string argument_to_change(const Tuning& tuning);

}  // namespace warpfit
