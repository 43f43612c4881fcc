#pragma once

#include <string>

namespace warpfit {

// A value as people write it, made fit for C++: 1e6 and 1_000_000 become 1000000. Anything else stays as it
// is. Throws InputError for what C++ would read as another number than was meant, such as 010 or 2^20.
std::string plain_number(const std::string& text);

}  // namespace warpfit
