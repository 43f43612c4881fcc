#pragma once

#include "patch/job.hpp"
#include "patch/outcome.hpp"
#include "patch/timing.hpp"

namespace warpfit {

// What is left of some changes once the whole program has been run with them.
struct Decision {
  Changes kept{};
  std::optional<Timing> timing{};  // where there is a GPU
};

// A change that is dropped gets its `failure`, and one that could not be verified in full its `gap`.
class Decider {
 public:
  // Builds and runs the program with the changes, and finds those at fault.
  Decider(const TuningJob& job, const Changes& changes);

  const Changes& passed() const { return decision_.kept; }
  // Times those, and drops any that do not gain.
  Decision decide();

 private:
  void verify(const Changes& changes);
  void keep_what_passes(const Changes& changes);
  // Gives the reason where the program does not pass.
  std::string try_with(const Changes& changes);
  void time();
  void note_gaps();

  const TuningJob& job_;
  Decision decision_;
  // Of the last version that passed.
  std::optional<Executable> executable_;
  std::optional<Trace> trace_;
  std::string gap_;
  bool had_no_effect_ = false;  // of the last that was tried
};

Patch patch_of(const TuningJob& job, const Decision& decision);

}  // namespace warpfit
