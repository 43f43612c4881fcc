#pragma once

#include <optional>

#include "source/formula.hpp"

namespace warpfit::rewrite {

using source::Codebase;
using source::Declaration;
using source::Node;
using Variables = std::set<const Declaration*>;

// A kernel's definition, with what every rewrite needs to know of it.
class Kernel {
 public:
  // Throws Error unless the sources define exactly one kernel of this name.
  Kernel(const Codebase& codebase, std::string_view name);

  // The local or the parameter that this node names. Null for any other node.
  const Declaration* variable(const Node& node) const;
  Variables variables_in(const Node& node) const;
  std::vector<const Node*> find(std::string_view type) const;
  // The nodes with this text, such as threadIdx.x, whatever spaces it has.
  std::vector<const Node*> mentions(std::string_view text) const;

  // Whether it, or a function or a macro that it uses, has a word that starts with one of these.
  bool uses(std::initializer_list<std::string_view> starts) const;
  bool callees_use(std::initializer_list<std::string_view> starts) const;
  // Whether its threads meet in barriers, shuffles or shared memory.
  bool cooperates() const;
  // Whether its statements mean what they seem to: no macro, reference or library hides an access, a jump or
  // a thread's place, and no name hides another.
  bool is_plain() const { return why_not_plain().empty(); }
  std::string why_not_plain() const;

  // This name, with a number if the kernel can already see it.
  std::string new_name(const std::string& wanted) const;

  const Codebase& codebase;
  const Node& function;
  const Node& body;
  std::vector<const Declaration*> parameters;

 private:
  void add_callees(const Node& code);
  bool is_plain_macro(const Declaration& macro) const;
  bool hides_a_name(const Declaration& own) const;
  bool hides_something(const Node& node) const;

  std::set<std::string_view> own_words_;
  std::set<std::string_view> callee_words_;
  std::set<const Declaration*> callees_;
};

bool any_node(const Node& node, const std::function<bool(const Node&)>& holds);
bool has_type(const Node& node, std::initializer_list<std::string_view> types);
const Node& unbracketed(const Node& node);
std::string without_spaces(const Node& node);
// Empty where the node has none.
std::string_view operator_of(const Node& node);
std::string_view callee_of(const Node& call);
// With a null for each use that is no call.
std::vector<const Node*> calls_of(const Codebase& codebase, const Declaration& function);
// For `array[index]`.
const Node& index_of(const Node& subscript);

// Without qualifiers, stars and extents: "float" for `const float* x`.
std::string_view type_of(const Declaration& variable);
// What stands before the first declarator.
std::string_view specifiers_of(const Declaration& variable);
bool is_pointer(const Declaration& variable);
int array_rank(const Declaration& variable);
// An int or wider.
bool is_index_type(const Declaration& variable);

}  // namespace warpfit::rewrite
