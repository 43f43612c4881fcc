#pragma once

#include <functional>

#include "analysis/checks/accesses.hpp"
#include "analysis/checks/first_nan.hpp"
#include "analysis/checks/names.hpp"
#include "core/cpu_options.hpp"
#include "core/launch.hpp"
#include "exec/grid.hpp"

namespace warpfit::checks {

// How a launch wrote a buffer, for the time when it is copied back.
struct Output {
  Finding place;
  ArrayName name;
  Shape shape;
  std::vector<std::uint32_t> arguments;  // those that may be a count
};

struct Verdict {
  exec::Outcome outcome;
  std::vector<Finding> findings;
  std::string skip_reason;                  // why not all of the launch was checked
  std::map<std::uint64_t, Output> outputs;  // by address, of the buffers that were not written in full before
  bool has_error = false;                   // that is not suppressed
  bool ran_its_sample = false;              // to its end, so that the sample is the only reason to skip
  Accesses accesses{};
  Accesses early_accesses{};
  std::vector<Accesses> late_accesses{};  // after each launch that it made
  NanOrigins nans{};                      // that it stored, where `launch` is SIZE_MAX for its own
  std::optional<NanOrigin> printed_nan{};
  bool reads_unknown = false;  // memory that a skipped command may have written
  bool is_doubtful = false;    // such a value decided a branch or an address
};

class Footprint;
struct Precedent;

// What a launch has to do with the rest of its program.
struct Context {
  Footprint* footprint = nullptr;  // to fill in
  bool lists_accesses = false;
  bool starts_early = false;  // it is a programmatic dependent launch
  const NanOrigins* nans = nullptr;
  Precedent* precedent = nullptr;                                  // to use and to keep up
  std::function<void(const std::vector<Finding>&)> on_findings{};  // while it runs, with all so far
};

// Runs a launch with every check.
Verdict check_launch(const exec::Job& job, const CpuOptions& options, const Context& context = {});

// Runs optimised code for the faults that only it has, misaligned and stack-overflow, and undoes it.
std::vector<Finding> check_optimised(exec::Job job, const CpuOptions& options);

void add_to(Launch& launch, const Verdict& verdict);

}  // namespace warpfit::checks
