#pragma once

#include <deque>
#include <set>

#include "analysis/checks/copy_back.hpp"
#include "trace/log.hpp"

namespace warpfit::vgpu {

// Sums the program's launches and findings up, so that the trace grows only with what is new.
class LaunchLog {
 public:
  explicit LaunchLog(TraceWriter& writer) : writer_(writer) {}

  // Until `add`, the launch counts as cut short. True if it is the first of an entry for its shape alone.
  bool begin(const Launch& launch);

  // Gives its entry. With `is_kept_apart`, that is for its shape alone, however many the kernel has.
  std::size_t add(Launch launch, bool is_kept_apart = false);

  // Of the launch that has begun, so that they outlive it.
  void add_so_far(const std::vector<Finding>& findings);

  void add_problem(const std::string& problem);

  // A program that launches no kernel of its own may still have been checked.
  void note_library_call() {
    if (!std::exchange(calls_libraries_, true)) writer_.note_library_call();
  }

  // A call was skipped, or unknown values have reached the host. What that could cause is doubtful from now
  // on.
  void doubt_host() { doubts_host_ = true; }
  bool doubts_host() const { return doubts_host_; }

  // Of a call of the host's.
  void add(Finding finding);

  // A NaN has reached the host, at this line.
  void add(const checks::NanOrigin& origin, const SourceLine& site);

  void note_output(const exec::Allocation& allocation, std::size_t entry, checks::Output output);
  void check_copy_back(const exec::Allocation& allocation, const checks::Area& area, const SourceLine& site);
  void forget(const exec::Allocation& allocation) { outputs_.erase(allocation.serial); }

  // What has gone wrong since the last call, known causes included. A test runner asks after each test.
  struct News {
    std::vector<Finding> errors{};
    std::set<std::string> gaps{};
  };
  News take_news() { return std::exchange(news_, News{}).value_or(News{}); }

 private:
  struct Entry {
    Launch sum;
    std::size_t record;
    bool is_provisional = false;  // its record has findings that `sum` lacks
  };

  struct KernelEntries {
    std::map<std::pair<Shape, SourceLine>, std::size_t> by_shape;
    std::map<std::pair<std::string, SourceLine>, std::size_t> by_outcome;
  };

  std::size_t entry_for(const Launch& launch, bool is_kept_apart);
  void note_news(Finding finding, const Launch& launch);
  void soften(Finding& finding) const;
  void add_to(std::size_t entry, Finding finding);

  TraceWriter& writer_;
  std::deque<Entry> entries_;
  std::map<std::string, KernelEntries> kernels_;
  std::optional<std::size_t> running_;
  std::map<std::uint64_t, std::pair<std::size_t, checks::Output>> outputs_;  // by serial
  std::set<std::string> problems_;
  std::vector<Finding> findings_;
  std::optional<News> news_;  // once they were asked for
  bool doubts_host_ = false;
  bool calls_libraries_ = false;
};

}  // namespace warpfit::vgpu
