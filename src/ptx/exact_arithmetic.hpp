#pragma once

#include "ptx/module.hpp"

namespace warpfit::ptx {

// The module's text, with its float and double arithmetic done on the operands' bits, modulo 2^32 - 1 or 2^64
// - 1. That is associative and commutative. So two launches that differ only in the order of their operations
// give the same bits, and two that differ in one operand or one item all but surely do not.
std::string with_exact_arithmetic(const Module& module);

}  // namespace warpfit::ptx
