#pragma once

#include "exec/op.hpp"

// The families of instructions that only compute. Each gives nothing for what it does not know, a modifier
// included, and may complete the op's mode.
namespace warpfit::exec {

Compute decode_integer(Op& op);
Compute decode_video(Op& op);
Compute decode_bits(Op& op);
Compute decode_float(Op& op);
Compute decode_half(Op& op);
Compute decode_comparison(Op& op);
Compute decode_conversion(Op& op);

// Wraps `plain`, which rounds to nearest and keeps subnormals, so that it obeys the op's mode.
Compute with_float_modifiers(Op& op, Compute plain);

// Whether every modifier is a type or among these, which are separated by spaces.
bool has_only(const ptx::Spelling& spelling, std::string_view known);

// The lanes in which a 32-bit index that this op is about to compute does not fit.
Mask wrapping_lanes(const Op& op, const Frame& frame);

}  // namespace warpfit::exec
