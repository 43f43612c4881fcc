#pragma once

#include "patch/job.hpp"
#include "report/report.hpp"
#include "workflows/machine.hpp"
#include "workflows/progress.hpp"

namespace warpfit {

// Where a capture's launches are replayed: on the GPUs that they ran on, with the CPU to advise, or on the
// CPU alone.
class TuningMachine {
 public:
  // `scratch` takes the files that tuning adds to a capture.
  TuningMachine(const Options& options, const Machine& machine, const Target& target, const Capture& capture,
                const fs::path& scratch, const Progress& progress);
  TuningMachine(const TuningMachine&) = delete;
  TuningMachine& operator=(const TuningMachine&) = delete;

  const Bench& bench() const { return *bench_; }
  // None where there is a GPU.
  std::function<double(const Launch&)> predictor() const;
  void show(const std::string& title);

  // Sorts the launches by their time. With no GPU, it first finds those times, and the launches that are
  // faulty.
  std::vector<LaunchReport> examine(std::vector<Launch>& launches) const;

  Diagnosis diagnose(const Launch& launch) const;
  void require_clean(const Launch& launch) const;

  // Adds the losses that the pick is rid of, and those that it still has.
  void say_why(LaunchReport& entry) const;

 private:
  Verdict inspect(const Launch& original, const Launch& varied, const Shape& shape, bool is_pick) const;
  // Of a long launch, a sample. 0 for all.
  std::uint64_t blocks_to_check(const Launch& launch) const;
  std::vector<Finding> errors_in(const Launch& launch) const;
  void find_limit(RewriteOutcome& rewrite) const;
  Explanation explain_whole(const Launch& launch) const;

  const Machine& machine_;
  const Progress& progress_;
  std::string title_;
  std::map<std::string, Gpu> other_gpus_;
  std::optional<CpuReplay> cpu_;
  std::optional<Bench> bench_;
};

}  // namespace warpfit
