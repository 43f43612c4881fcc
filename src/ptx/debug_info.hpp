#pragma once

#include "ptx/body_parser.hpp"
#include "ptx/dwarf.hpp"

namespace warpfit::ptx {

// Gives variables their source names and extents, and inlined statements their call sites.
void apply_debug_info(const std::vector<Entry>& entries, const Labels& labels, Module& module);

}  // namespace warpfit::ptx
