#pragma once

#include "ptx/lexer.hpp"
#include "ptx/module.hpp"

namespace warpfit::ptx {

// Where the labels of a module stand. Debug information speaks in them.
struct LabelPlace {
  Function* function;
  std::size_t statement;
};
using Labels = std::unordered_map<std::string_view, LabelPlace>;

// Reads from the opening brace of a function to its closing one.
void parse_body(Lexer& lexer, Module& module, Function& function, Labels& labels);

}  // namespace warpfit::ptx
