#include "replay/gpu/worker/span_tools.hpp"

#include "support/arithmetic.hpp"

extern "C" const unsigned long long span_kernels_image[];

namespace warpfit {

using driver::Memory;

driver::Module load_span_kernels() { return driver::Module(span_kernels_image); }

SpanTools::SpanTools(driver::Module kernels, std::size_t most_spans)
    : kernels_(std::move(kernels)),
      jobs_(Memory::on_device((most_spans + 1) * sizeof(SpanJob))),
      sums_(Memory::on_device((most_spans + 1) * std::max(sizeof(Difference), sizeof(Census)))) {}

void SpanTools::select(std::vector<SpanJob> jobs) {
  spans_ = static_cast<int>(jobs.size());
  tiles_ = 0;
  for (SpanJob& job : jobs) {
    job.first_tile = tiles_;
    tiles_ += divide_up(job.live.words(), tile_words);
  }
  jobs_.write(jobs);
}

void SpanTools::fill() const {
  if (tiles_ != 0)
    driver::launch(kernels_.function("fill"), {tiles_, 1, 1}, tile_threads, jobs_.address(), spans_);
}

template <class Sum, class... Arguments>
std::vector<Sum> SpanTools::sum_up(const char* kernel, Arguments... arguments) const {
  std::vector<Sum> sums(spans_);
  if (tiles_ == 0) return sums;
  sums_.write(sums);
  driver::launch(kernels_.function(kernel), {tiles_, 1, 1}, tile_threads, jobs_.address(), spans_,
                 sums_.address(), arguments...);
  sums_.read(sums);
  return sums;
}

std::vector<Difference> SpanTools::compare() const { return sum_up<Difference>("compare"); }

std::vector<Census> SpanTools::count(const std::vector<Range>& buffers) const {
  const Memory table = Memory::on_device((buffers.size() + 1) * sizeof(Range));
  table.write(buffers);
  return sum_up<Census>("count", table.address(), static_cast<int>(buffers.size()));
}

}  // namespace warpfit
