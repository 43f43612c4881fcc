#pragma once

#include "core/finding.hpp"
#include "core/repeated_call.hpp"
#include "model/device.hpp"

namespace warpfit {

// A finding where the repeated copies of a run outweigh all its kernels, even at the link's peak rate.
std::optional<Finding> find_transfer_bound(const Device& device, std::vector<RepeatedCall> calls,
                                           double kernel_microseconds);

}  // namespace warpfit
