#pragma once

#include <map>

#include "ptx/indexing.hpp"
#include "tune/trials.hpp"

namespace warpfit {

// Beyond this, one run gives a steady time, and what L2 held before it hardly matters.
inline constexpr double long_kernel_microseconds = 1500;

struct TuneOptions {
  bool warm_cache = false;
  double tolerance = -1;  // negative for the default of each element type
};

// Where launches are run again.
struct Bench {
  const Device& device;
  OpenReplayer open;
  std::string directory;  // of the capture
  TuneOptions options{};
  Trials::Observer observer{};
  // Looks for a fault that the original lacks: in the pick, and briefly in each shape that takes a predicted
  // lead.
  std::function<Verdict(const Launch& original, const Launch& varied, const Shape&, bool is_pick)> inspect{};
  std::function<std::optional<Miniature>(const Launch& original, const Launch& varied, std::size_t snapshot)>
      miniature{};
  bool predicts = false;  // then a time is cheap, and a run is dear
  mutable std::map<std::string, std::shared_ptr<const ptx::Module>> modules{};

  // Null where the capture holds no PTX of the launch.
  const ptx::Module* module_of(const Launch& launch) const;
  std::optional<ptx::Indexing> indexing_of(const Launch& launch, bool knows_its_block = false) const;
  bool prints(const Launch& launch) const;

  // `varied` is `original`, or the same launch from a build with other constants.
  Replay replay_of(const Launch& original, const Launch& varied, std::size_t snapshot) const;
};

// The state of L2 in which a replay of the launch takes most nearly the time that it took in its program.
Cache cache_as_in_program(const Bench& bench, Replayer& replayer, const Launch& launch);

}  // namespace warpfit
