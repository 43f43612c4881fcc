#pragma once

#include "replay/cpu/cpu_replay.hpp"

namespace warpfit {

// What the checks say of another shape, or another build, of a launch.
struct Inspection {
  std::vector<Finding> errors{};      // that are not suppressed
  std::vector<Finding> new_errors{};  // that the original lacks
  std::string skip_reason{};
  std::string shortfall{};  // how the bytes that it touches fall short of the original's, whatever the data

  bool is_clean() const { return errors.empty() && skip_reason.empty(); }
};

// Holds candidates against the first snapshot of a launch. Its calls throw Error where the CPU cannot run
// that.
class Inspector {
 public:
  // With a sample, only so many blocks run.
  Inspector(const CpuReplay& cpu, const Launch& original, std::uint64_t sample);
  ~Inspector();

  Inspection inspect(const Launch& varied, const Shape& shape);
  const Inspection& original();

 private:
  struct Result;

  std::unique_ptr<Result> run(const Launch& launch, const Shape& shape) const;
  const Result& original_result();

  const CpuReplay& cpu_;
  const Launch& original_;
  std::uint64_t sample_;
  std::unique_ptr<Result> original_result_;
};

}  // namespace warpfit
