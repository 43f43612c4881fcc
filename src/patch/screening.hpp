#pragma once

#include <future>

#include "patch/shapes.hpp"

namespace warpfit {

// What the CPU finds out about a kernel before it may be rewritten.
struct Screening {
  std::vector<std::size_t> sites;  // of the kernel, the heaviest first
  Diagnosis diagnosis{};
  std::string refusal{};  // why it may not be rewritten
};

// For each kernel that takes enough of the time. Beside a GPU, it goes on while the caller builds.
std::future<std::vector<Screening>> screen_kernels(const TuningJob& job,
                                                   const std::vector<SiteSearch>& searches);

}  // namespace warpfit
