#pragma once

#include <cstdint>
#include <string>

#include "support/files.hpp"

namespace warpfit {

// Where builds are kept, below $WARPFIT_CACHE or the user's cache directory. Nothing in it is removed while
// a process that has called this is running.
fs::path cache_directory();

// A file with this content in the cache, so that its builds are found again.
fs::path cached_text(const std::string& name, const std::string& content);

// Whether the file is there. If so, it now counts as the last one used.
bool use_cached(const fs::path& file);

// Gives the cache up. The last process to do so trims it to $WARPFIT_CACHE_MB.
void leave_cache();

// Removes the entries that were used longest ago, until the rest fit.
void trim_directory(const fs::path& directory, std::uintmax_t most_bytes);

}  // namespace warpfit
