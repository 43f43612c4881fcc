#pragma once

#include <limits>

#include "core/cpu_options.hpp"
#include "core/profile.hpp"
#include "replay/miniature.hpp"
#include "replay/replayer.hpp"
#include "trace/capture.hpp"

namespace warpfit {

// Runs the launches of a capture on the CPU. Each call throws Error where its launch has no PTX, or cannot
// run.
struct CpuReplay {
  Device device;
  fs::path directory;  // of the capture
  fs::path listings;   // takes the PTX that findings point into where it has no source lines
  CpuOptions options;
  // Of a kernel that this file defines. Optimised PTX has none.
  std::function<std::vector<std::string>(const std::string& file, const Launch&)> parameter_names{};
  // In warp instructions. Of a longer launch, only a sample of blocks is ever counted.
  double most_surveyed = std::numeric_limits<double>::infinity();
  // Likewise. Of a longer launch, shapes are judged on a miniature.
  double most_judged = std::numeric_limits<double>::infinity();

  // Running every block takes long, and tuning asks for it again and again. Only one thread may.
  using SurveyKey = std::tuple<std::string, Shape, std::vector<Argument>, std::vector<std::string>>;
  std::shared_ptr<std::map<SurveyKey, Profile>> surveys = std::make_shared<std::map<SurveyKey, Profile>>();

  // Of every snapshot. It does not throw: `skip_reason` says what was left out.
  Launch check(Launch launch) const;

  enum class Depth { sample, whole };
  Profile profile(const Launch& launch, const Shape& shape, Depth depth) const;

  // None where the launch is short enough as it is, or cannot be cut down.
  std::optional<Miniature> miniature(const Launch& original, const Launch& varied,
                                     std::size_t snapshot) const;

  // Its results come from running the launch, and its times from the model.
  std::unique_ptr<Replayer> open(const Replay& replay, const Launch& original, const Launch& varied) const;
};

// Throws Error where there is none.
const Snapshot& first_snapshot(const Launch& launch);

// For a launch that leaves its buffers, of which a check says more.
class Overrun : public Error {
 public:
  Overrun() : Error("it accesses memory out of bounds") {}
};

}  // namespace warpfit
