#pragma once

#include <atomic>

#include "trace/request.hpp"
#include "trace/trace.hpp"

namespace warpfit {

// How a running program's shim reports to the command: through files in the trace's directory, which are
// written at once, so that they outlive a crash.

// Before each run.
void prepare_log(const fs::path& directory, const TraceRequest& request);

// The log of one process, for any of its threads. A write that fails throws Error, and the trace names that
// as a problem.
class TraceWriter {
 public:
  explicit TraceWriter(fs::path directory);

  const fs::path& directory() const { return directory_; }

  // Gives the number of its record. The reader adds up the records of one kernel, site and shape.
  std::size_t add(const Launch& launch);
  void replace(std::size_t record, const Launch& launch) const;

  // These are written in place, so that repeats take no room. A launch that is left running was cut short.
  void set_totals(std::size_t record, const Totals& totals, bool is_running = false) const;

  // Of a call of the host's.
  void add(const Finding& finding) const;

  void note_library_call() const;

  // It passes over those beyond the most.
  void add(const Activity& activity);

  // Replaces what this process last said of that line.
  void set(const RepeatedCall& call) const;

  // What the process is doing, in words for the user.
  void set_progress(const std::string& text) const;

  // Something that keeps the trace from being complete. Where warpfit ends the program, its exit code says
  // nothing.
  void add_problem(const std::string& problem, bool ends_program = false) const;

  // For a process that holds launches back until it exits.
  void set_unfinished(bool is_unfinished) const;

 private:
  std::string process() const;

  fs::path directory_;
  std::int64_t started_;  // a process keeps its id across exec
  std::atomic<std::size_t> records_ = 0;
  std::atomic<std::size_t> activities_ = 0;
};

// The last that any process has said, or nothing.
std::string read_progress(const fs::path& directory);

// Moves the logs of a run's processes into the trace, with the launches in the order of their first record.
void collect_log(Trace& trace, Run run, std::vector<std::string> problems);

}  // namespace warpfit
