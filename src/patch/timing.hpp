#pragma once

#include "patch/program.hpp"
#include "run/throttling.hpp"

namespace warpfit {

// The original and a changed program on the GPU, run in turns.
struct Timing {
  std::vector<Duel> sites;  // each with all its launches together
  Duel kernels;
  Duel wall;
  bool was_throttled = false;  // in so many turns that they could not be dropped
};

// The traces tell which site each kernel and shape belongs to, so that the timed runs need no watching.
Timing time_in_turns(Program& program, const std::vector<Site>& sites, const Executable& changed,
                     const std::vector<ShapeOverride>& overrides, const Trace& changed_trace,
                     ThrottleWatch& throttling);

// Gives the launches their times from a run that no snapshot disturbs.
void time_undisturbed(Program& program, std::vector<Launch>& launches);

}  // namespace warpfit
