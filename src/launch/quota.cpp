#include "launch/quota.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warpfit {

std::string Quota::why_passed_over() const {
  return fmt::format("the kernel has over {} shapes, and only the first and the largest are captured",
                     shapes_per_kernel_);
}

Quota::Want Quota::want(const std::string& symbol, const Shape& shape) {
  constexpr int tries = 3;
  Kernel& kernel = kernels_[symbol];
  if (!kernel.groups.contains(shape)) {
    if (kernel.groups.size() >= shapes_per_kernel_ && shape.threads() < 2 * kernel.most_threads) {
      return kernel.passed_over.insert(shape).second ? Want::too_many_shapes : Want::nothing;
    }
    kernel.most_threads = std::max(kernel.most_threads, shape.threads());
  }
  const Group& group = kernel.groups[shape];
  if (group.failures >= tries || group.snapshots > 1) return Want::nothing;
  return group.snapshots == 0 ? Want::first : Want::other_arguments;
}

bool Quota::differs(const std::string& symbol, const Shape& shape,
                    const std::vector<Argument>& identity) const {
  return kernels_.at(symbol).groups.at(shape).identity != identity;
}

void Quota::taken(const std::string& symbol, const Shape& shape, std::vector<Argument> identity) {
  Group& group = kernels_[symbol].groups[shape];
  ++group.snapshots;
  group.identity = std::move(identity);
}

void Quota::failed(const std::string& symbol, const Shape& shape) {
  ++kernels_[symbol].groups[shape].failures;
}

}  // namespace warpfit
