#pragma once

#include <functional>
#include <map>
#include <set>

#include "trace/log.hpp"

namespace warpfit {

// Counts, for each line, the copies, allocations and waits that repeat an earlier one.
class RepeatedCalls {
 public:
  explicit RepeatedCalls(TraceWriter& writer) : writer_(writer) {}

  // Between the host and a GPU, while the host waits.
  void note_copy(const SourceLine& site, std::uint64_t host_address, std::uint64_t bytes,
                 double microseconds = 0);
  // Of memory that an earlier allocation gave.
  void note_free(const SourceLine& site, std::uint64_t bytes, double microseconds = 0);
  // Only the first wait after a launch counts, since the others return at once.
  void note_launch() { has_launched_ = true; }
  void note_wait(const std::function<SourceLine()>& site);

  void write_all() const;

 private:
  struct Line {
    RepeatedCall repeats;
    std::set<std::uint64_t> seen{};
  };

  void note(const RepeatedCall& call, std::uint64_t what);

  TraceWriter& writer_;
  std::map<std::pair<RepeatedCall::Kind, SourceLine>, Line> lines_;
  bool has_launched_ = false;
};

}  // namespace warpfit
