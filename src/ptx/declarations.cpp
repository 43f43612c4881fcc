#include "ptx/declarations.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

namespace warpfit::ptx {
namespace {

using Form = Operand::Form;

constexpr std::uint64_t most_alignment = 1 << 20;

// Above what any GPU has, and low enough for offsets of 32 bits where the executor uses those.
std::uint64_t most_bytes(Space space) { return std::uint64_t{1} << (space == Space::global ? 37 : 22); }

// "name", "generic(name)" or either with "+8".
Relocation parse_relocation(Lexer& lexer, std::uint64_t offset) {
  Relocation relocation{offset, lexer.take()};
  if (lexer.accept("(")) {
    relocation.symbol = lexer.take();
    lexer.expect(")");
  }
  if (lexer.accept("+")) relocation.addend = lexer.take_integer();
  return relocation;
}

void parse_initialiser(Lexer& lexer, Type type, Variable& variable) {
  if (lexer.accept("{")) {
    const Lexer::Nesting nesting(lexer);
    do {
      parse_initialiser(lexer, type, variable);
    } while (lexer.accept(","));
    lexer.expect("}");
    return;
  }
  std::uint64_t bits = 0;
  if (lexer.at_number() || lexer.peek() == "-") {
    bits = bits_of(parse_literal(lexer), type);
    if (lexer.accept("(")) {
      // The number was a mask that picks one byte of an address.
      variable.relocations.push_back(parse_relocation(lexer, variable.initial.size()));
      if (bits == 0 || type.bytes() != 1) lexer.fail("one byte of an address");
      variable.relocations.back().byte = std::countr_zero(bits) / 8;
      lexer.expect(")");
    }
  } else {
    if (type.bytes() != sizeof bits) lexer.fail("a number, since the type is too narrow for an address");
    variable.relocations.push_back(parse_relocation(lexer, variable.initial.size()));
  }
  for (int byte = 0; byte < type.bytes(); ++byte, bits >>= 8) variable.initial.push_back(bits & 0xff);
}

}  // namespace

std::vector<std::string_view> take_directives(Lexer& lexer) { return Spelling{lexer.take()}.modifiers(); }

bool at_variable(const Lexer& lexer) {
  const std::string_view word = lexer.peek();
  return word.starts_with('.') && space_named(word.substr(1, word.find('.', 1) - 1));
}

Variable parse_variable(Lexer& lexer) {
  Variable variable;
  variable.space = Spelling{lexer.peek()}.space();
  Type type;
  std::uint64_t elements = 1;
  std::int64_t alignment = 0;
  bool describes_pointee = false;
  while (lexer.peek().starts_with('.')) {
    for (const std::string_view word : take_directives(lexer)) {
      type = type_named(word).value_or(type);
      describes_pointee |= word == "ptr";
      if (word == "v2" || word == "v4") elements = word[1] - '0';
      if (word == "align") {
        const std::int64_t stated = lexer.take_integer(most_alignment);
        if (!describes_pointee) alignment = stated;
      } else if (word == "attribute") {
        lexer.expect("(");
        variable.is_managed = lexer.peek() == ".managed";
        lexer.skip_past(")");
      }
    }
  }
  variable.name = lexer.take();
  variable.kind = type.kind;
  variable.bytes = elements * type.bytes();
  variable.alignment = static_cast<std::uint32_t>(std::max<std::int64_t>({alignment, type.bytes(), 1}));
  while (lexer.accept("[")) {
    variable.is_array = true;
    const auto most = most_bytes(variable.space) / std::max<std::uint64_t>(variable.bytes, 1);
    variable.bytes *= lexer.at_number() ? lexer.take_integer(most) : 0;
    lexer.expect("]");
  }
  if (lexer.accept("=")) parse_initialiser(lexer, type, variable);
  variable.bytes = std::max<std::uint64_t>(variable.bytes, variable.initial.size());
  return variable;
}

Operand parse_literal(Lexer& lexer) {
  const bool is_negative = lexer.accept("-");
  const std::string_view word = lexer.peek();
  const char mark = word.size() > 2 && word[0] == '0' ? static_cast<char>(word[1] | 0x20) : ' ';
  Operand literal;
  std::uint64_t bits = 0;
  if (mark == 'f' || mark == 'd') {
    literal.form = mark == 'f' ? Form::single : Form::real;
    std::from_chars(word.begin() + 2, word.end(), bits, 16);
    bits ^= static_cast<std::uint64_t>(is_negative) << (mark == 'f' ? 31 : 63);
    lexer.take();
  } else if (mark != 'x' && word.find_first_of(".eE") != std::string_view::npos) {
    std::string text(lexer.take());
    if ((text.back() | 0x20) == 'e') {
      text += lexer.take();
      text += lexer.take();
    }
    const double value = std::strtod(text.c_str(), nullptr);
    literal.form = Form::real;
    bits = std::bit_cast<std::uint64_t>(is_negative ? -value : value);
  } else {
    bits = lexer.take_integer();
    if (is_negative) bits = -bits;
  }
  literal.value = static_cast<std::int64_t>(bits);
  return literal;
}

std::uint64_t bits_of(const Operand& literal, Type type) {
  if (type.kind == Kind::predicate) return literal.value == 0 ? 0 : ~0U;
  if (type.kind == Kind::ieee && type.bits == 32 && literal.form == Form::real)
    return std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(literal.value)));
  if (type.kind == Kind::ieee && type.bits == 64 && literal.form == Form::single)
    return std::bit_cast<std::uint64_t>(
        double{std::bit_cast<float>(static_cast<std::uint32_t>(literal.value))});
  return literal.value;
}

}  // namespace warpfit::ptx
