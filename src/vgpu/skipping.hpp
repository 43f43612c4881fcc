#pragma once

#include <span>

#include "exec/memory.hpp"

// What follows when a command cannot be run, and the check goes on without it.
namespace warpfit::vgpu {

struct KernelLaunch;

// Its content counts as written, and decides nothing for certain.
void mark_unknown(exec::Allocation& allocation);

// All that the launch could have written.
void mark_outputs_unknown(const KernelLaunch& launch);
bool has_unknown_input(const KernelLaunch& launch);

// Any of `words` may be a pointer. A library may keep one, and write through it in a later call.
void skip_call(const std::string& name, std::span<const std::uint64_t> words, bool is_library);

}  // namespace warpfit::vgpu
