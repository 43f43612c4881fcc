#pragma once

#include <string>
#include <vector>

#include "driver/handles.hpp"
#include "support/range.hpp"

namespace warpfit::driver {

struct Survey {
  std::vector<std::vector<std::string>> fingerprints;  // for each range, of each chunk
  std::vector<unsigned char> pointed_at;               // for each target
};

// Reads memory where it lies, at the GPU's bandwidth, so that only new chunks cross to the host.
class Surveyor {
 public:
  Surveyor();

  // Fingerprints `ranges`, and finds which of the sorted `targets` they hold pointers to.
  Survey survey(const std::vector<Range>& ranges, const std::vector<Range>& targets = {}) const;

 private:
  Module module_;
};

}  // namespace warpfit::driver
