#pragma once

#include <set>

#include "trace/log.hpp"

namespace warpfit::vgpu {

// Counts, for each line, the copies and allocations that repeat an earlier one.
class RepeatedTransfers {
 public:
  explicit RepeatedTransfers(TraceWriter& writer) : writer_(writer) {}

  // Between the host and a GPU, while the host waits.
  void note_copy(const SourceLine& site, std::uint64_t host_address, std::uint64_t bytes);
  // Of memory that an earlier allocation gave.
  void note_free(const SourceLine& site, std::uint64_t bytes);

  void write_all() const;

 private:
  struct Line {
    RepeatedCall repeats;
    std::set<std::uint64_t> seen{};
  };

  void note(RepeatedCall::Kind kind, const SourceLine& site, std::uint64_t what, std::uint64_t bytes);

  TraceWriter& writer_;
  std::map<std::pair<RepeatedCall::Kind, SourceLine>, Line> lines_;
};

}  // namespace warpfit::vgpu
