#pragma once

#include <string_view>

namespace warpfit::ptx {

// The bytes of the fatbin that starts here, by its own header.
std::string_view fatbin_at(const char* start);

// Its uncompressed PTX, or nothing. Throws Error where it is cut short.
std::string_view ptx_in_fatbin(std::string_view fatbin);

}  // namespace warpfit::ptx
