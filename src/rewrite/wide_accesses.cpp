#include "rewrite/wide_accesses.hpp"

namespace warpfit::rewrite {
namespace {

// The terms of an index that are literals, or the counters of short loops.
struct Shift {
  std::map<const Node*, const Node*> shortcuts;  // past each of them
  std::string text;
  Variables counters;
  int least = 0;
  int most = 0;
};

Shift shift_in(const Kernel& kernel, const Node& index, const std::vector<ShortLoop>& loops) {
  Shift shift;
  for (const Node* sum = &unbracketed(index);
       sum->type == "binary_expression" && (operator_of(*sum) == "+" || operator_of(*sum) == "-");) {
    const Node& term = *sum->child("right");
    const auto loop = std::ranges::find(loops, kernel.variable(term), &ShortLoop::counter);
    const bool is_literal = term.type == "number_literal" && term.text().size() == 1;
    const bool adds = operator_of(*sum) == "+";
    if (is_literal || (loop != loops.end() && shift.counters.insert(loop->counter).second)) {
      const int first = is_literal ? term.text()[0] - '0' : loop->first;
      const int last = is_literal ? first : loop->last;
      shift.least += adds ? first : -last;
      shift.most += adds ? last : -first;
      shift.text.insert(0, fmt::format(" {} {}", operator_of(*sum), term.text()));
      shift.shortcuts[sum] = sum->child("left");
    }
    sum = &unbracketed(adds && !shift.shortcuts.contains(sum) && term.type == "parenthesized_expression"
                           ? term
                           : *sum->child("left"));
  }
  return shift;
}

void add_certain_loads(const Node& node, std::vector<const Node*>& loads) {
  const std::string_view operation = operator_of(node);
  if (has_type(node, {"conditional_expression", "if_statement"}))
    return add_certain_loads(*node.child("condition"), loads);
  if (operation == "&&" || operation == "||") return add_certain_loads(*node.children[0], loads);
  if (has_type(node, {"sizeof_expression", "update_expression", "comma_expression", "decltype"}) ||
      (node.type.ends_with("_statement") && node.type != "expression_statement"))
    return;
  const bool is_read = node.parent->type != "pointer_expression" && node.parent->type != "field_expression" &&
                       (node.field != "left" || node.parent->type != "assignment_expression");
  if (node.type == "subscript_expression" && is_read) loads.push_back(&node);
  for (const Node* child : node.children) add_certain_loads(*child, loads);
}

}  // namespace

WideAccesses::WideAccesses(const Kernel& kernel, const Evidence& evidence, const Variance& variance,
                           const ThreadIndex& index, Variables known, std::string first, std::string items,
                           int item_count)
    : kernel_(kernel),
      evidence_(evidence),
      variance_(variance),
      index_(*index.variable),
      known_(std::move(known)),
      first_(std::move(first)),
      items_(std::move(items)),
      item_count_(item_count) {}

std::optional<std::string> WideAccesses::at_first_item(const Node& expression, const Bindings& counters,
                                                       const Shortcuts& shortcuts) const {
  bool is_known = effects_of(kernel_, expression).is_arithmetic();
  const Substitute substitute = [&](const Node& node) -> std::optional<std::string> {
    if (shortcuts.contains(&node)) return render(*shortcuts.at(&node), substitute);
    const Declaration* const own = kernel_.variable(node);
    if (own == &index_) return first_;
    if (counters.contains(own)) return counters.at(own);
    if (own == nullptr || !own->is_local() || known_.contains(own)) return {};
    const bool is_set_once = own->value != nullptr && !own->value->contains(node) && is_index_type(*own) &&
                             kernel_.codebase.writes_of(*own).empty();
    const auto value = is_set_once ? at_first_item(*own->value, counters, {}) : std::nullopt;
    is_known &= value.has_value();
    const std::string operand = value ? as_operand(*own->value, *value) : "";
    return type_of(*own) == type_of(index_) ? operand : fmt::format("({}){}", type_of(*own), operand);
  };
  std::string text = render(expression, substitute);
  return is_known ? std::optional(text) : std::nullopt;
}

std::string WideAccesses::type_for(const Node& element) {
  const std::string_view type = type_of(*kernel_.variable(*element.children[0]));
  const auto [entry, is_new] = types_.try_emplace(type);
  if (!is_new) return entry->second;
  entry->second = kernel_.new_name(
      types_.size() == 1 ? "Vector" : "Vector" + std::string(1, static_cast<char>('A' + types_.size() - 1)));
  definitions_.push_back(
      fmt::format("struct alignas({0} * sizeof({1})) {2} {{ {1} at[{0}]; }};", items_, type, entry->second));
  return entry->second;
}

std::optional<WideAccesses::Vector> WideAccesses::vector_at(const Node& element, bool is_written) {
  constexpr std::size_t most_tests = 9;
  const Declaration* const array = kernel_.variable(*element.children[0]);
  const auto parameter = std::ranges::find(kernel_.parameters, array);
  if (parameter == kernel_.parameters.end()) return {};
  const int bytes = evidence_.element_bytes[parameter - kernel_.parameters.begin()];
  const Node& index = index_of(element);
  if (bytes == 0 || bytes >= 16 || bytes * item_count_ < 4 ||
      !has_unit_stride(kernel_, index, index_, variance_.varying()))
    return {};
  std::vector<ShortLoop> loops;
  for (const Node* outer = &element; outer != &kernel_.body; outer = outer->parent) {
    if (const auto loop = short_loop(kernel_, *outer)) loops.push_back(*loop);
  }
  const Shift shift = shift_in(kernel_, index, loops);
  if (is_written && !shift.text.empty()) return {};

  // The alignment is tested before the loops, for each of their turns.
  Bindings names;
  std::vector<Bindings> turns(1);
  for (const auto& [counter, first, last] : loops) {
    if (shift.counters.contains(counter)) continue;
    names[counter] = counter->name->text();
    std::vector<Bindings> longer;
    for (Bindings turn : turns) {
      for (int value = first; value <= last; ++value) {
        turn[counter] = value < 0 ? fmt::format("({})", value) : std::to_string(value);
        longer.push_back(turn);
      }
    }
    turns = std::move(longer);
  }
  const auto address_in = [&](const Bindings& counters) {
    return fmt::format("&{}[{}]", array->name->text(), *at_first_item(index, counters, shift.shortcuts));
  };
  if (turns.size() > most_tests || !at_first_item(index, names, shift.shortcuts)) return {};
  const bool reads_all = shift.least <= 0 && shift.most >= 0;
  const std::string type = type_for(element);
  for (const Bindings& turn : reads_all ? turns : std::vector<Bindings>{}) {
    const std::string condition =
        fmt::format("reinterpret_cast<size_t>({}) % sizeof({}) == 0", address_in(turn), type);
    if (std::ranges::count(conditions_, condition) == 0) conditions_.push_back(condition);
  }
  return Vector{
      fmt::format("*reinterpret_cast<{}{}*>({})", is_written ? "" : "const ", type, address_in(names)),
      shift.text, reads_all};
}

std::optional<ShortLoop> short_loop(const Kernel& kernel, const Node& loop) {
  constexpr int most_turns = 9;
  const std::optional<CountedLoop> counted = counted_loop(kernel, loop);
  if (!counted || type_of(*counted->counter) != "int" || !loop.contains(*counted->counter->name)) return {};
  const auto value_of = [&](const Node& node) {
    return source::evaluate(source::formula_of(kernel.codebase, node, node));
  };
  const auto first = value_of(*counted->start);
  const auto end = value_of(*counted->condition->child("right"));
  if (!first || !end || std::abs(*first) > most_turns || std::abs(*end) > most_turns) return {};
  const ShortLoop found{counted->counter, static_cast<int>(*first),
                        static_cast<int>(*end) - (operator_of(*counted->condition) == "<" ? 1 : 0)};
  return found.first <= found.last && found.last - found.first < most_turns ? std::optional(found)
                                                                            : std::nullopt;
}

std::vector<const Node*> certain_loads(const Kernel& kernel, const Node& code) {
  const Node& whole = code.type == "expression_statement" ? *code.children[0]
                      : code.type == "if_statement"       ? *code.child("condition")
                                                          : code;
  // Only the outermost operation may write.
  const auto is_pure = [&](const Node* part) { return effects_of(kernel, *part).is_pure(); };
  std::vector<const Node*> loads;
  if (std::ranges::all_of(whole.children, is_pure)) add_certain_loads(whole, loads);
  // One of the user's functions may take an element by reference.
  std::erase_if(loads, [&](const Node* load) {
    return load->parent->type == "argument_list" && !callee_of(*load->parent->parent).starts_with("atomic") &&
           !is_pure(load->parent->parent);
  });
  return loads;
}

}  // namespace warpfit::rewrite
