#pragma once

#include <map>

#include "exec/program.hpp"

namespace warpfit::checks {

// What the predicates of a one-dimensional block are by the threads' numbers alone, whatever the data.
class ThreadGuards {
 public:
  explicit ThreadGuards(const exec::Program& program) : program_(program) {}

  // The lanes of the warp for which some data could open the guard.
  exec::Mask may_pass(std::uint32_t warp, const exec::Op& guard);

 private:
  struct Value {
    exec::PerLane<std::uint64_t> bits{};
    exec::Mask known = 0;
  };

  const exec::Op* only_writer(const exec::Op& user, const exec::Operand& operand) const;
  Value input_of(std::uint32_t warp, const exec::Op& user, const exec::Operand& operand);
  Value result_of(std::uint32_t warp, const exec::Op& op);
  Value compute(std::uint32_t warp, const exec::Op& op);

  const exec::Program& program_;
  std::multimap<std::uint32_t, std::uint32_t> branches_to_;
  std::map<std::pair<std::uint32_t, const exec::Op*>, Value> results_;  // by warp
};

}  // namespace warpfit::checks
