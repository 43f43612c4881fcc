#pragma once

#include "ptx/builder.hpp"

namespace warpfit::ptx {

// For a copy or a store that counts its bytes off at an mbarrier.
bool signals_mbarrier(const Spelling& spelling);

// Emits the instruction without its mbarrier, and then the signal. False for an unknown form.
bool lower_signalling(Builder& builder, Instruction instruction);

}  // namespace warpfit::ptx
