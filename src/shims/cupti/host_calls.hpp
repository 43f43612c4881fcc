#pragma once

#include <cupti.h>

#include <mutex>

#include "shims/cupti/allocations.hpp"
#include "trace/repeated_calls.hpp"

namespace warpfit::cupti {

// Times the copies and allocations that the host waits for, and counts its waits for kernels.
class HostCalls {
 public:
  HostCalls(const TraceRequest& request, TraceWriter& log, const Allocations& allocations)
      : request_(request), allocations_(allocations), repeats_(log) {}

  // Neither may be called while a graph is being built.
  void before_call(const CUpti_CallbackData& data);
  void after_call(const CUpti_CallbackData& data);
  void finish();

 private:
  struct Cost {
    std::uint64_t bytes;
    double microseconds;
  };

  // The host's address, or 0 where the call is no copy that it waits for.
  std::uint64_t host_side_of(const CUpti_CallbackData& data) const;

  const TraceRequest& request_;
  const Allocations& allocations_;
  std::atomic<bool> gpu_stays_busy_ = false;
  std::mutex mutex_;  // for the members below
  RepeatedCalls repeats_;
  std::map<std::uint64_t, Cost> allocated_;  // by address
};

}  // namespace warpfit::cupti
