#pragma once

#include "support/process.hpp"

namespace warpfit {

// Makes a Python command find the virtual GPU's driver, and load the hooks for its packages. What that needs
// is put in `directory`.
void use_virtual_gpu(CommandLine& command, const fs::path& directory);

}  // namespace warpfit
