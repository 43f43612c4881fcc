#pragma once

#include <cupti.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "trace/log.hpp"

namespace warpfit::cupti {

// Counts and times every kernel that ran, from CUPTI's activity records. These also show the
// kernels inside graphs, which no launch call does.
class Tally {
 public:
  explicit Tally(bool records_timeline) : records_timeline_(records_timeline) {}

  // What warpfit copies is no part of the timeline.
  void note_own_call(std::uint32_t correlation);
  // The call with this correlation id makes the launch. In a graph, only its kernel and shape tell it later.
  void note_site(std::uint32_t correlation, const LaunchKey& key, bool is_captured);
  void add_records(std::uint8_t* buffer, std::size_t bytes, TraceWriter& log);

 private:
  void add_to_timeline(const CUpti_Activity& record, TraceWriter& log);
  SourceLine site_of(std::uint32_t correlation, const std::string& symbol, const Shape& shape);

  struct Group {
    std::size_t record = 0;
    Totals totals;
  };

  bool records_timeline_;
  std::map<LaunchKey, Group> groups_;
  std::mutex sites_mutex_;
  std::set<std::uint32_t> own_calls_;
  std::map<std::uint32_t, SourceLine> pending_sites_;
  std::map<std::pair<std::string, Shape>, std::deque<SourceLine>> sites_by_shape_;
};

}  // namespace warpfit::cupti
