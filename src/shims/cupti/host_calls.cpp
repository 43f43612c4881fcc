#include "shims/cupti/host_calls.hpp"

#include <chrono>

#include "shims/cupti/call_data.hpp"
#include "shims/cupti/snapshot.hpp"
#include "trace/call_site.hpp"

namespace warpfit::cupti {
namespace {

thread_local std::optional<std::chrono::steady_clock::time_point> call_start;

}  // namespace

// All of these start with the parameters of cuMemcpy.
std::uint64_t HostCalls::host_side_of(const CUpti_CallbackData& data) const {
  std::string_view name = plain_name(data);
  const bool is_async = name.ends_with("Async");
  if (is_async) name.remove_suffix(5);
  if (name != "cuMemcpyHtoD" && name != "cuMemcpyDtoH" && name != "cuMemcpy") return 0;
  const auto& copy = parameters<cuMemcpy_params>(data);
  if (is_on_gpu(copy.dst) == is_on_gpu(copy.src)) return 0;
  const std::uint64_t host = is_on_gpu(copy.dst) ? copy.src : copy.dst;
  return is_async && allocations_.holds(host) ? 0 : host;
}

void HostCalls::before_call(const CUpti_CallbackData& data) {
  using namespace std::chrono_literals;
  // The kernels that the call waits for are no cost of its own.
  if ((plain_name(data) == "cuMemFree" || host_side_of(data) != 0) && !gpu_stays_busy_)
    gpu_stays_busy_ = !wait_until_idle(data.context, 10s);
  call_start = std::chrono::steady_clock::now();
}

void HostCalls::after_call(const CUpti_CallbackData& data) {
  // The call that ends a graph's capture has no start.
  if (!call_start) return;
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - *call_start;
  const double microseconds = gpu_stays_busy_ ? 0 : time.count();
  const std::string_view name = plain_name(data);
  const auto site = [&] { return call_site(request_.library_roots); };
  const std::scoped_lock lock(mutex_);
  if (name.starts_with("cuLaunch") || name == "cuGraphLaunch") {
    repeats_.note_launch();
  } else if (name.ends_with("Synchronize")) {
    repeats_.note_wait(site);
  } else if (name == "cuMemAlloc") {
    const auto& call = parameters<cuMemAlloc_v2_params>(data);
    allocated_[*call.dptr] = {call.bytesize, microseconds};
  } else if (name == "cuMemFree") {
    if (const auto cost = allocated_.extract(parameters<cuMemFree_v2_params>(data).dptr))
      repeats_.note_free(site(), cost.mapped().bytes, cost.mapped().microseconds + microseconds);
  } else if (const std::uint64_t host = host_side_of(data); host != 0) {
    repeats_.note_copy(site(), host, parameters<cuMemcpy_params>(data).ByteCount, microseconds);
  }
}

void HostCalls::finish() {
  const std::scoped_lock lock(mutex_);
  repeats_.write_all();
}

}  // namespace warpfit::cupti
