#include "ptx/exact_arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "support/text.hpp"

namespace warpfit::ptx {
namespace {

// In these, # stands for the width. The result is in exact_a, and the carry goes round to the lowest bit.
constexpr const char* exact_sum =
    "add.u# exact_a, exact_a, exact_b; setp.lt.u# exact_p, exact_a, exact_b; selp.u# exact_t, 1, 0, exact_p; "
    "add.u# exact_a, exact_a, exact_t; ";
constexpr const char* exact_halves =
    "mul.hi.u# exact_t, exact_a, exact_b; mul.lo.u# exact_a, exact_a, exact_b; mov.b# exact_b, exact_t; ";
// All ones is another way to write zero.
constexpr const char* plain_zero =
    "not.b# exact_t, exact_a; setp.eq.u# exact_p, exact_t, 0; selp.u# exact_a, 0, exact_a, exact_p; ";

std::string exact_atomic(const Spelling& spelling, const std::vector<std::string>& operands) {
  std::string atomic = "atom";
  for (const std::string_view modifier : spelling.modifiers()) {
    if (!type_named(modifier) && modifier != "noftz") atomic += fmt::format(".{}", modifier);
  }
  // Adding the carry may itself carry.
  return fmt::format(
      "mov.f# exact_b, {2}; {0}.u# exact_a, {1}, exact_b; add.u# exact_t, exact_a, exact_b; "
      "setp.lt.u# exact_p, exact_t, exact_b; mov.b# exact_t, 0; @exact_p {0}.u# exact_t, {1}, 1; "
      "not.b# exact_t, exact_t; setp.eq.u# exact_p, exact_t, 0; @exact_p {0}.u# exact_t, {1}, 1; {3}",
      atomic, operands[operands.size() - 2], operands.back(),
      spelling.name() == "atom" ? fmt::format("mov.b# {}, exact_a; ", operands[0]) : "");
}

// Empty for an instruction that stays as it is.
std::string exact_form(const Spelling& spelling, const std::vector<std::string>& operands) {
  const auto is = [&](std::size_t inputs, std::initializer_list<std::string_view> names) {
    return operands.size() == inputs + 1 && std::ranges::count(names, spelling.name()) != 0;
  };
  if (spelling.has("add") && spelling.which({"v2", "v4"}) < 0 && (is(2, {"atom"}) || is(1, {"red"})))
    return exact_atomic(spelling, operands);
  std::string code;
  if (is(2, {"add", "sub"})) {
    code = fmt::format("mov.f# exact_b, {}; {}{}", operands[2],
                       is(2, {"sub"}) ? "not.b# exact_b, exact_b; " : "", exact_sum);
  } else if (is(2, {"mul", "div"}) || is(3, {"fma", "mad"})) {
    code = fmt::format("mov.f# exact_b, {}; {}{}", operands[2], exact_halves, exact_sum);
    if (operands.size() == 4) code += fmt::format("mov.f# exact_b, {}; {}", operands[3], exact_sum);
  } else if (is(1, {"neg"})) {
    code = "not.b# exact_a, exact_a; ";
  } else if (!is(1, {"sqrt", "rsqrt", "rcp", "ex2", "lg2", "sin", "cos", "tanh"})) {
    // Those pass their operand on, since most bit patterns would give them one of a few results.
    return "";
  }
  return fmt::format("mov.f# exact_a, {}; {}{}mov.b# {}, exact_a; ", operands[1], code, plain_zero,
                     operands[0]);
}

}  // namespace

std::string with_exact_arithmetic(const Module& module) {
  std::vector<const Statement*> statements;
  for (const Function& function : module.functions) {
    for (const Statement& statement : function.body) {
      const Type type = statement.spelling.type();
      if (type.kind == Kind::ieee && type.bits >= 32 && !type.is_pair) statements.push_back(&statement);
    }
  }
  const std::string_view text = module.text;
  std::string exact;
  std::size_t copied = 0;
  for (const Statement* statement : statements) {
    const auto first = static_cast<std::size_t>(statement->spelling.text.data() - text.data());
    const std::size_t operands = first + statement->spelling.text.size();
    const std::size_t end = text.find(';', operands);
    std::string code = exact_form(statement->spelling, split_list(text.substr(operands, end - operands)));
    if (code.empty()) continue;
    code = fmt::format("{{ .reg .b# exact_a, exact_b, exact_t; .reg .pred exact_p; {}}}", code);
    boost::replace_all(code, "#", std::to_string(statement->spelling.type().bits));
    // A predicate stays in the text before, and now guards a branch.
    if (statement->guard >= 0)
      code =
          fmt::format("bra $exact_do{0}; bra $exact_done{0}; $exact_do{0}: {1} $exact_done{0}:", first, code);
    exact.append(text.substr(copied, first - copied)).append(code);
    copied = end + 1;
  }
  return exact.append(text.substr(copied));
}

}  // namespace warpfit::ptx
