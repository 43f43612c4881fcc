#pragma once

#include <string>
#include <vector>

#include "build/cache.hpp"
#include "build/flags.hpp"
#include "build/toolkit.hpp"
#include "support/process.hpp"

namespace warpfit {

// Throws InputError with nvcc's own message where it fails.
Finished run_nvcc(const std::vector<std::string>& arguments);

// Compiles one file, unless its flags, its content and that of its headers were compiled before.
// `mode` is -c or -ptx.
fs::path compile(const fs::path& source, const std::string& mode, const std::vector<std::string>& flags);

fs::path link(std::vector<fs::path> objects, const std::vector<std::string>& flags);

// The file and the headers that it includes, less the system's and the toolkit's.
std::vector<fs::path> own_files_of(const fs::path& source, const std::vector<std::string>& flags);

// The prerequisites of a rule as compilers write it.
std::vector<fs::path> parse_depfile(const std::string& text);

}  // namespace warpfit
