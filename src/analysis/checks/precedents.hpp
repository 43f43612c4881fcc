#pragma once

#include <atomic>

#include "analysis/checks/accesses.hpp"
#include "exec/job.hpp"

// A launch that makes the same accesses in the same order as one with no race has none either.
namespace warpfit::checks {

// A fingerprint of a launch's accesses to shared and global memory, and of all that orders them.
class AccessPattern {
 public:
  void clear() { sum_ = 0; }
  std::unique_ptr<exec::Observer> observer(const exec::Block& block);
  std::uint64_t fingerprint() const { return sum_; }

 private:
  class Tracer;

  std::atomic<std::uint64_t> sum_ = 0;  // over blocks, so that their order does not show
};

// What is known of the launches of one kernel with one shape and the same pointers.
struct Precedent {
  enum class State : std::uint8_t { first, repeated, known, varies };

  State state = State::first;
  std::uint64_t fingerprint = 0;
  Accesses accesses{};
};

class Precedents {
 public:
  // Null where the launch's races depend on more than its pattern, or too much is remembered already.
  Precedent* find(const exec::Job& job);

 private:
  std::map<std::tuple<const exec::Program*, Shape, std::vector<std::uint64_t>>, Precedent> known_;
};

}  // namespace warpfit::checks
