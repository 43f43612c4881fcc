#pragma once

#include "ptx/lexer.hpp"
#include "ptx/module.hpp"

namespace warpfit::ptx {

// Takes a word such as ".shared.align" whole, and gives "shared" and "align".
std::vector<std::string_view> take_directives(Lexer& lexer);

bool at_variable(const Lexer& lexer);

// Reads from the state space to the end of the initialiser.
Variable parse_variable(Lexer& lexer);

// An integer, or a float in any of its notations.
Operand parse_literal(Lexer& lexer);

// The bits of a literal where an instruction or a variable of this type uses it.
std::uint64_t bits_of(const Operand& literal, Type type);

}  // namespace warpfit::ptx
