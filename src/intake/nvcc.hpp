#pragma once

#include <string>
#include <vector>

#include "support/process.hpp"

namespace warpfit {

const fs::path& nvcc_path();

// Headers below these are the toolkit's or the system's.
const std::vector<std::string>& library_roots();

// Throws InputError with nvcc's own message where it fails.
Finished run_nvcc(const std::vector<std::string>& arguments);

// Where builds are kept: $WARPFIT_CACHE, or warpfit in the user's cache directory.
fs::path cache_directory();

// A file with this content in the cache, so that its builds are found again.
fs::path cached_text(const std::string& name, const std::string& content);

// Compiles one file, unless its flags, its content and that of its headers were compiled before.
// `mode` is -c or -ptx.
fs::path compile(const fs::path& source, const std::string& mode, const std::vector<std::string>& flags);

// Drops -x, which would make nvcc take its own products for sources.
std::vector<std::string> without_language(std::vector<std::string> flags);

fs::path link(const std::vector<fs::path>& objects, const std::vector<std::string>& flags);

// The file and the headers that it includes, less the system's and the toolkit's.
std::vector<fs::path> own_files_of(const fs::path& source, const std::vector<std::string>& flags);

// The prerequisites of a rule as compilers write it.
std::vector<fs::path> parse_depfile(const std::string& text);

}  // namespace warpfit
