#pragma once

#include "tune/bench.hpp"

namespace warpfit {

// One snapshot, ready to time and to judge shapes on.
class Stage {
 public:
  Stage(const Bench& bench, const Launch& original, const Launch& varied, std::size_t snapshot);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  Replayer& replayer() const { return *replayer_; }
  Judge& judge() { return *judge_; }
  // What the judge runs in place of the real launch, if anything.
  const std::optional<Miniature>& miniature() const { return miniature_; }

  // For a shape whose floats are close to the original's, but not the same. A tolerance would also excuse a
  // lost item or another operand, so both run again with arithmetic that is exact in any order, and must then
  // give the same bits. Empty where that cannot be tried.
  std::optional<bool> only_reorders(const Shape& shape) const;

 private:
  void try_miniature();

  const Bench& bench_;
  const Launch& original_;
  const Launch& varied_;
  std::size_t snapshot_;
  Replay replay_;
  std::unique_ptr<Replayer> replayer_;
  std::optional<Miniature> miniature_;
  Replay small_replay_;
  std::unique_ptr<Replayer> small_replayer_;
  std::optional<Judge> judge_;
};

}  // namespace warpfit
