#pragma once

#include "../for_each.cuh"
#include "arrays.cuh"

namespace warpfit {
namespace detail {

struct offsets_report {
  int64_t total;
  unsigned first_decrease;
};

template <class Offsets>
struct check_offset {
  __device__ void operator()(int array) const {
    const auto offset = [&](int at) { return static_cast<int64_t>(offsets[at]); };
    if (array == 0) report->total = offset(count) - offset(0);
    if (offset(array + 1) < offset(array)) atomicMin(&report->first_decrease, array);
  }

  Offsets offsets;
  int count;
  offsets_report* report;
};

}  // namespace detail

// Throws if the offsets decrease, or disagree with the total. Alone among the calls, it waits for the stream.
template <class Offsets>
void validate(const ragged<Offsets>& arrays, execution where = {}) {
  using detail::offsets_report;
  offsets_report report{0, ~0U};
  if (arrays.count > 0) {
    detail::scratch memory(where, detail::scratch::room_for<offsets_report>(1));
    auto* const found = memory.take<offsets_report>(1);
    detail::check(cudaMemsetAsync(found, 0xff, sizeof(report), where.stream), "check the offsets");
    for_each(arrays.count, detail::check_offset<Offsets>{arrays.offsets, arrays.count, found}, where);
    detail::check(cudaMemcpyAsync(&report, found, sizeof(report), cudaMemcpyDeviceToHost, where.stream),
                  "check the offsets");
    detail::check(cudaStreamSynchronize(where.stream), "read the offsets (are they on the device?)");
  }
  if (report.first_decrease != ~0U) {
    throw error("offsets[" + std::to_string(report.first_decrease + 1) + "] is less than offsets[" +
                std::to_string(report.first_decrease) + "]; offsets must not decrease");
  }
  if (report.total != arrays.total) {
    throw error("the offsets span " + std::to_string(report.total) + " elements, but the total is given as " +
                std::to_string(arrays.total));
  }
}

}  // namespace warpfit
