#pragma once

#include <memory>
#include <vector>

#include "replay/layout.hpp"

namespace warpfit {

// Fresh memory at the addresses of another process, so that captured pointers stay valid.
class Mapping {
 public:
  explicit Mapping(const std::vector<Window>& windows);

 private:
  std::vector<std::shared_ptr<void>> mapped_;
};

}  // namespace warpfit
