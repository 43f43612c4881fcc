#pragma once

#include "ptx/builder.hpp"

namespace warpfit::ptx {

bool is_surface_instruction(const Spelling& spelling);
// Of a surface, too.
bool is_texture_instruction(const Spelling& spelling);

// The instruction only gives an address and whether it lies inside, and a plain load or store follows it.
// False for an unknown form.
bool lower_surface(Builder& builder, Instruction instruction);

}  // namespace warpfit::ptx
