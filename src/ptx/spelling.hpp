#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace warpfit::ptx {

enum class Kind : std::uint8_t { none, bits, unsigned_int, signed_int, ieee, bfloat, exotic, predicate };

struct Type {
  Kind kind = Kind::none;
  std::uint8_t bits = 0;  // of one element
  bool is_pair = false;   // f16x2 and the like

  int bytes() const { return bits / 8 * (is_pair ? 2 : 1); }
  bool is_signed() const { return kind == Kind::signed_int; }
  bool is_integer() const { return kind == Kind::bits || kind == Kind::unsigned_int || is_signed(); }
  bool is_float() const { return kind == Kind::ieee || kind == Kind::bfloat; }
  bool operator==(const Type&) const = default;
};

enum class Space : std::uint8_t { generic, global, shared, local, constant, param };

// Both take a word without its dot.
std::optional<Type> type_named(std::string_view word);
std::optional<Space> space_named(std::string_view word);

// An opcode with its modifiers, such as "ld.global.v2.f32".
struct Spelling {
  std::string_view text;

  std::string_view name() const { return text.substr(0, text.find('.')); }
  std::vector<std::string_view> modifiers() const;
  bool has(std::string_view modifier) const;
  // The first of these modifiers that is present, as an index, or -1.
  int which(std::initializer_list<std::string_view> choices) const;
  // Of kind none where there are too few.
  Type type(int index = 0) const;
  Space space() const;
};

}  // namespace warpfit::ptx
