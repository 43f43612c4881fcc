#pragma once

#include <unordered_map>
#include <vector>

#include "ptx/lexer.hpp"

// The DWARF that nvcc -G writes into PTX as data sections. It names symbols instead of addresses, so
// libraries for object files cannot read it.
namespace warpfit::ptx {

struct Section {
  std::vector<std::uint8_t> bytes;
  std::unordered_map<std::size_t, std::string_view> symbols;  // by offset
};

Section parse_section(Lexer& lexer);

enum class Tag : std::uint16_t {
  none = 0,
  array = 0x01,
  class_type = 0x02,
  parameter = 0x05,
  member = 0x0d,
  pointer = 0x0f,
  reference = 0x10,
  structure = 0x13,
  alias = 0x16,
  inlined_call = 0x1d,
  subrange = 0x21,
  const_type = 0x26,
  variable = 0x34,
  volatile_type = 0x35,
  restrict_type = 0x37,
  rvalue_reference = 0x42,
};

// A debugging information entry, with the attributes that warpfit uses.
struct Entry {
  std::uint32_t offset = 0;
  Tag tag{};
  int depth = 0;
  std::string_view name{};
  std::uint32_t type = 0;    // the offset of another entry
  std::uint32_t origin = 0;  // likewise: what an inlined copy was made from
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;    // of a subrange
  std::string_view symbol{};  // where a variable lives
  std::uint32_t displacement = 0;
  std::string_view first_label{};
  std::string_view end_label{};
  int call_file = 0;
  int call_line = 0;
};

// In order of offset; children follow their parent. Ends early at anything it cannot read. Names point
// into `info`.
std::vector<Entry> read_entries(const Section& abbreviations, const Section& info);

}  // namespace warpfit::ptx
