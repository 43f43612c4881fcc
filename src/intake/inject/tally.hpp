#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "launch/launch.hpp"

namespace warpfit::inject {

// Counts and times every kernel that ran, from CUPTI's activity records. These also show the
// kernels inside graphs, which no launch call does.
class Tally {
 public:
  void add_records(std::uint8_t* buffer, std::size_t bytes);
  std::vector<Launch> launches() const;

 private:
  std::map<std::pair<std::string, Shape>, Launch> groups_;
};

}  // namespace warpfit::inject
