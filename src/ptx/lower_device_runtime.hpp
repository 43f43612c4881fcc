#pragma once

#include "ptx/builder.hpp"

namespace warpfit::ptx {

// For a call of the device runtime, with which a kernel launches others. It becomes plain accesses and the
// builtins cudaGetParameterBuffer, cudaLaunchDevice and cudaStreamCreate. False for any other function.
bool lower_device_runtime(Builder& builder, std::string_view name, const Values& out, const Values& in);

}  // namespace warpfit::ptx
