#pragma once

#include <cstdint>
#include <string_view>

#include "support/error.hpp"

// Reading a kernel's binary code, whose own offsets and sizes are not to be trusted.
namespace warpfit {

inline std::string_view part_of(std::string_view code, std::uint64_t offset, std::uint64_t bytes) {
  if (offset > code.size() || bytes > code.size() - offset)
    throw Error("the kernel's code is cut short or damaged");
  return code.substr(offset, bytes);
}

template <class Record>
Record record_at(std::string_view code, std::uint64_t offset) {
  Record record;
  part_of(code, offset, sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

// Up to its terminating zero.
inline std::string_view text_at(std::string_view code, std::uint64_t offset) {
  const std::string_view rest = part_of(code, offset, code.size() - offset);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace warpfit
