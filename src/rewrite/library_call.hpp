#pragma once

#include "rewrite/rewrites.hpp"

namespace warpfit::rewrite {

// The call of the header library that does the work of a plain map or a ragged loop, in the kernel's own
// names. Empty for any other kernel.
std::string library_call_for(const Kernel& kernel, const Evidence& evidence);

}  // namespace warpfit::rewrite
