#include "ptx/module.hpp"

#include <charconv>

#include "ptx/debug_info.hpp"
#include "ptx/declarations.hpp"
#include "support/error.hpp"

namespace warpfit::ptx {
namespace {

std::size_t parse_parameters(Lexer& lexer, Function& function) {
  if (!lexer.accept("(")) return 0;
  std::size_t count = 0;
  for (; !lexer.accept(")"); ++count) {
    function.variables.push_back(parse_variable(lexer));
    lexer.accept(",");
  }
  return count;
}

constexpr int beyond_any_block = 1 << 15;

int take_extent(Lexer& lexer) { return static_cast<int>(lexer.take_integer(beyond_any_block)); }

void parse_attributes(Lexer& lexer, Function& function) {
  while (lexer.peek() != "{" && lexer.peek() != ";") {
    const std::string_view word = lexer.take();
    if (word == ".pragma") lexer.skip_past(";");
    function.needs_cluster |= word == ".reqnctapercluster" || word == ".explicitcluster";
    function.counts_clusters |= word == ".blocksareclusters";
    if (word == ".maxclusterrank") function.max_cluster_blocks = take_extent(lexer);
    if (word == ".reqnctapercluster") {
      for (std::size_t axis = 0; axis < 3; ++axis)
        function.cluster[axis] = axis == 0 || lexer.accept(",") ? take_extent(lexer) : 1;
    }
    if (word != ".maxntid" && word != ".reqntid") continue;
    function.max_threads = 1;
    do {
      function.max_threads = std::min(function.max_threads * take_extent(lexer), beyond_any_block);
    } while (lexer.accept(","));
  }
}

void parse_function(Lexer& lexer, Module& module, bool is_visible, Labels& labels) {
  Function& function = module.functions.emplace_back();
  function.module = &module;
  function.is_visible = is_visible;
  function.is_kernel = lexer.take() == ".entry";
  if (!function.is_kernel) function.results = parse_parameters(lexer, function);
  function.name = lexer.take();
  function.parameters = parse_parameters(lexer, function);
  parse_attributes(lexer, function);
  if (lexer.accept(";")) {
    module.functions.pop_back();
  } else {
    parse_body(lexer, module, function, labels);
  }
}

// Without its quotes, and with octal escapes as the bytes that they stand for.
std::string unquoted(std::string_view literal) {
  std::string text;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    const bool is_escape = literal[at] == '\\';
    at += is_escape ? 1 : 0;
    if (is_escape && at + 3 < literal.size() && literal[at] >= '0' && literal[at] <= '3') {
      text += static_cast<char>(std::stoi(std::string(literal.substr(at, 3)), nullptr, 8));
      at += 2;
    } else {
      text += literal[at];
    }
  }
  return text;
}

void parse_file(Lexer& lexer, Module& module) {
  const auto number = static_cast<int>(lexer.take_integer());
  module.files[number] = unquoted(lexer.take());
  while (lexer.accept(",")) lexer.take();
}

void parse_definition(Lexer& lexer, Module& module, Labels& labels) {
  const bool is_extern = lexer.accept(".extern");
  const bool is_visible = lexer.accept(".visible") || lexer.accept(".weak") || lexer.accept(".common");
  if (lexer.peek() == ".entry" || lexer.peek() == ".func")
    return parse_function(lexer, module, is_visible, labels);
  if (!at_variable(lexer)) lexer.fail("a function or a variable");
  Variable& variable = module.variables.emplace_back(parse_variable(lexer));
  variable.is_extern = is_extern;
  variable.is_visible = is_visible;
  lexer.expect(";");
}

}  // namespace

std::unique_ptr<Module> parse_module(std::string text) {
  constexpr std::size_t most_megabytes = 500;
  if (text.size() > most_megabytes * 1'000'000)
    throw Error("one file has over {} MB of PTX, which is warpfit's limit. Split the file", most_megabytes);
  auto module = std::make_unique<Module>();
  module->text = std::move(text);
  Lexer lexer(module->text);
  Labels labels;
  std::map<std::string_view, Section> sections;
  lexer.expect(".version");
  lexer.take();
  while (!lexer.peek().empty()) {
    if (lexer.accept(".target")) {
      const std::string_view target = lexer.take();
      std::from_chars(target.begin() + (target.find('_') + 1), target.end(), module->target);
      while (lexer.accept(",")) module->is_debug |= lexer.take() == "debug";
    } else if (lexer.accept(".address_size")) {
      lexer.expect("64");
    } else if (lexer.accept(".file")) {
      parse_file(lexer, *module);
    } else if (lexer.accept(".section")) {
      const std::string_view name = lexer.take();
      sections[name] = parse_section(lexer);
    } else if (lexer.accept(".pragma")) {
      lexer.skip_past(";");
    } else {
      parse_definition(lexer, *module, labels);
    }
  }
  apply_debug_info(read_entries(sections[".debug_abbrev"], sections[".debug_info"]), labels, *module);
  return module;
}

}  // namespace warpfit::ptx
