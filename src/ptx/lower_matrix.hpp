#pragma once

#include "ptx/builder.hpp"

namespace warpfit::ptx {

bool is_matrix_instruction(const Spelling& spelling);

// Emits a `converge`, at which the whole warp meets, and then the instruction. One that moves a matrix to or
// from memory only gives the addresses, and plain loads or stores follow it. False for an unknown form.
bool lower_matrix(Builder& builder, Instruction instruction);

}  // namespace warpfit::ptx
