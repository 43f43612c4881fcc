#pragma once

#include <cupti.h>

#include <optional>
#include <string>
#include <vector>

#include "launch/launch.hpp"

namespace warpfit::inject {

// One of the driver's launch calls, whichever it was.
struct LaunchCall {
  CUcontext context = nullptr;
  CUfunction handle = nullptr;  // from the runtime this is really a CUkernel
  std::string symbol{};
  Shape shape{};
  void** argument_pointers = nullptr;
  void** extra = nullptr;
  Dim3 cluster{1, 1, 1};
  bool cooperative = false;

  CUfunction function() const;
  std::vector<Argument> arguments() const;
  // Without counts or snapshots.
  Launch describe() const;
};

// Empty for any other call.
std::optional<LaunchCall> read_launch_call(CUpti_CallbackId call, const CUpti_CallbackData& data);

}  // namespace warpfit::inject
