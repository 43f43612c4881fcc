#pragma once

#include <vector>

#include "driver/handles.hpp"
#include "replay/gpu/worker/span_job.hpp"

namespace warpfit {

// A list of spans on the GPU, and the kernels that go over it.
class SpanTools {
 public:
  SpanTools(driver::Module kernels, std::size_t most_spans);

  // For the calls below.
  void select(std::vector<SpanJob> jobs);

  void fill() const;
  std::vector<Difference> compare() const;
  std::vector<Census> count(const std::vector<Range>& buffers) const;

 private:
  template <class Sum, class... Arguments>
  std::vector<Sum> sum_up(const char* kernel, Arguments... arguments) const;

  driver::Module kernels_;
  driver::Memory jobs_;
  driver::Memory sums_;
  int spans_ = 0;
  std::uint32_t tiles_ = 0;
};

driver::Module load_span_kernels();

}  // namespace warpfit
