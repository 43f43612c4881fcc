#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "intake/inject/allocations.hpp"
#include "intake/inject/launch_call.hpp"
#include "intake/inject/modules.hpp"
#include "intake/inject/parts.hpp"
#include "launch/quota.hpp"

namespace warpfit::inject {

// Watches the program's driver calls, from any thread, and snapshots the launches that the quota wants.
class Recorder {
 public:
  Recorder(Parts& parts, std::string kernel_pattern);

  void before_call(CUpti_CallbackId id, const CUpti_CallbackData& data);
  void after_call(CUpti_CallbackId id, const CUpti_CallbackData& data);

  Modules& modules() { return modules_; }

 private:
  bool wants_snapshot(const LaunchCall& call);
  std::vector<Argument> identity_of(const LaunchCall& call) const;
  void begin_snapshot(const LaunchCall& call);
  void finish_snapshot(const LaunchCall& call, CUresult result);
  void require_replayable(const LaunchCall& call);
  bool wait_for_gpu(CUcontext context);
  void report_refusal(const LaunchCall& call, CUresult result);
  void follow_objects(CUpti_CallbackId id, const CUpti_CallbackData& data);

  Parts& parts_;
  const std::string kernel_pattern_;
  Allocations allocations_;
  Modules modules_;

  // Held shared by each call that starts GPU work, and alone for a snapshot.
  std::shared_timed_mutex gate_;
  std::atomic<int> graphs_being_built_{0};
  std::atomic<bool> fault_reported_{false};
  bool gpu_stayed_busy_ = false;  // under the gate
  Room room_;                     // likewise

  std::mutex mutex_;  // for the members below
  Quota quota_;
  std::map<std::string, bool> selected_;
  std::set<std::uint64_t> texture_handles_;
  std::set<std::pair<std::string, Shape>> refused_;
  std::set<std::pair<std::string, Shape>> passed_over_;
};

}  // namespace warpfit::inject
