#include "ptx/dwarf.hpp"

#include <algorithm>
#include <optional>

#include "ptx/spelling.hpp"

namespace warpfit::ptx {
namespace {

class Cursor {
 public:
  explicit Cursor(const Section& section, std::size_t at = 0) : section_(section), at_(at) {}

  std::size_t at() const { return at_; }
  bool at_end() const { return at_ >= section_.bytes.size(); }
  void skip(std::size_t bytes) { at_ += bytes; }

  std::uint64_t fixed(int bytes) {
    std::uint64_t value = 0;
    for (int byte = 0; byte < bytes && !at_end(); ++byte)
      value |= std::uint64_t{section_.bytes[at_++]} << 8 * byte;
    return value;
  }

  std::uint64_t leb128() {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      const std::uint64_t byte = fixed(1);
      value |= (byte & 0x7f) << shift % 64;
      if (byte < 0x80) return value;
    }
  }

  std::string_view text() {
    const std::size_t first = at_;
    while (fixed(1) != 0) {
    }
    return {reinterpret_cast<const char*>(section_.bytes.data()) + first,
            std::max(at_, first + 1) - first - 1};
  }

  std::string_view symbol() {
    const auto found = section_.symbols.find(at_);
    skip(8);
    return found == section_.symbols.end() ? "" : found->second;
  }

 private:
  const Section& section_;
  std::size_t at_;
};

struct Abbreviation {
  Tag tag;
  bool has_children;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> attributes{};  // name and form
};

std::unordered_map<std::uint64_t, Abbreviation> read_abbreviations(const Section& section) {
  std::unordered_map<std::uint64_t, Abbreviation> table;
  Cursor cursor(section);
  while (const std::uint64_t code = cursor.leb128()) {
    Abbreviation abbreviation{static_cast<Tag>(cursor.leb128()), cursor.fixed(1) != 0};
    while (const std::uint64_t name = cursor.leb128())
      abbreviation.attributes.emplace_back(name, cursor.leb128());
    cursor.leb128();
    table.emplace(code, std::move(abbreviation));
  }
  return table;
}

struct Attribute {
  std::uint64_t number = 0;
  std::string_view text{};
};

// Only a symbol, a constant added to it, or both: other locations are registers.
Attribute read_location(Cursor& outer, std::uint64_t length) {
  constexpr std::uint64_t address = 0x03, plus_constant = 0x23;
  Cursor cursor = outer;
  outer.skip(length);
  Attribute location;
  while (cursor.at() < outer.at()) {
    const std::uint64_t operation = cursor.fixed(1);
    if (operation == address) {
      location.text = cursor.symbol();
    } else if (operation == plus_constant) {
      location.number += cursor.leb128();
    } else {
      return {};
    }
  }
  return location;
}

std::optional<Attribute> read_attribute(Cursor& cursor, std::uint64_t form, std::size_t unit) {
  switch (form) {
    case 0x01: return Attribute{0, cursor.symbol()};
    case 0x03: return read_location(cursor, cursor.fixed(2));
    case 0x04: return read_location(cursor, cursor.fixed(4));
    case 0x09: return read_location(cursor, cursor.leb128());
    case 0x0a: return read_location(cursor, cursor.fixed(1));
    case 0x0b:
    case 0x0c: return Attribute{cursor.fixed(1)};
    case 0x05: return Attribute{cursor.fixed(2)};
    case 0x06:
    case 0x0e: return Attribute{cursor.fixed(4)};
    case 0x07:
    case 0x10: return Attribute{cursor.fixed(8)};
    case 0x08: return Attribute{0, cursor.text()};
    case 0x0d:
    case 0x0f: return Attribute{cursor.leb128()};
    case 0x13: return Attribute{unit + cursor.fixed(4)};
    case 0x19: return Attribute{1};
    default: return std::nullopt;
  }
}

void store(Entry& entry, std::uint64_t name, const Attribute& attribute) {
  const auto number = static_cast<std::uint32_t>(attribute.number);
  switch (name) {
    case 0x02: entry.symbol = attribute.text; [[fallthrough]];
    case 0x38: entry.displacement = number; break;
    case 0x03: entry.name = attribute.text; break;
    case 0x0b: entry.bytes = attribute.number; break;
    case 0x11: entry.first_label = attribute.text; break;
    case 0x12: entry.end_label = attribute.text; break;
    case 0x2f: entry.count = attribute.number + 1; break;
    case 0x31: entry.origin = number; break;
    case 0x37: entry.count = attribute.number; break;
    case 0x49: entry.type = number; break;
    case 0x58: entry.call_file = static_cast<int>(number); break;
    case 0x59: entry.call_line = static_cast<int>(number); break;
    default: break;
  }
}

}  // namespace

Section parse_section(Lexer& lexer) {
  Section section;
  lexer.expect("{");
  while (!lexer.accept("}")) {
    const int bytes = Spelling{lexer.take()}.type().bytes();
    if (lexer.accept(":")) continue;
    do {
      std::uint64_t value = 0;
      if (lexer.at_number() || lexer.peek() == "-") {
        value = lexer.take_integer();
      } else {
        section.symbols[section.bytes.size()] = lexer.take();
        if (lexer.accept("+") || lexer.accept("-")) lexer.take();
      }
      for (int byte = 0; byte < bytes; ++byte, value >>= 8) section.bytes.push_back(value & 0xff);
    } while (lexer.accept(","));
  }
  return section;
}

std::vector<Entry> read_entries(const Section& abbreviations, const Section& info) {
  constexpr std::size_t rest_of_header = 7;
  const auto table = read_abbreviations(abbreviations);
  std::vector<Entry> entries;
  for (Cursor cursor(info); !cursor.at_end();) {
    const std::size_t unit = cursor.at();
    const std::size_t end = std::min<std::size_t>(unit + 4 + cursor.fixed(4), info.bytes.size());
    cursor.skip(rest_of_header);
    for (int depth = 0; cursor.at() < end;) {
      Entry entry{.offset = static_cast<std::uint32_t>(cursor.at()), .depth = depth};
      const std::uint64_t code = cursor.leb128();
      if (code == 0) {
        --depth;
        continue;
      }
      const auto abbreviation = table.find(code);
      if (abbreviation == table.end()) return entries;
      entry.tag = abbreviation->second.tag;
      for (const auto& [name, form] : abbreviation->second.attributes) {
        const std::optional<Attribute> attribute = read_attribute(cursor, form, unit);
        if (!attribute) return entries;
        store(entry, name, *attribute);
      }
      entries.push_back(entry);
      if (abbreviation->second.has_children) ++depth;
    }
  }
  return entries;
}

}  // namespace warpfit::ptx
