#include "rewrite/library_call.hpp"

#include <fmt/ranges.h>

#include "rewrite/effects.hpp"
#include "rewrite/thread_index.hpp"
#include "rewrite/writer.hpp"

namespace warpfit::rewrite {
namespace {

using Statements = std::vector<const Node*>;

// What the threads with an index below `count` do.
struct Work {
  const Declaration* index;
  std::string count;
  Statements statements;
};

bool names_only_parameters(const Kernel& kernel, const Node& code) {
  return std::ranges::none_of(kernel.variables_in(code), &Declaration::is_local) &&
         effects_of(kernel, code).is_arithmetic();
}

std::optional<Work> work_of(const Kernel& kernel, const Evidence& evidence) {
  const std::optional<ThreadIndex> index = thread_index(kernel, evidence, 0);
  Statements all = statements_of(kernel.body);
  if (!index || all.size() < 2 || kernel.variables_in(*all[0]) != Variables{index->variable} ||
      all[1]->type != "if_statement" || all[1]->child("alternative") != nullptr ||
      any_node(kernel.body, [&](const Node& node) {
        return (node.text() == "threadIdx" || node.text() == "blockIdx") && !all[0]->contains(node);
      }))
    return {};
  const Node& test = unbracketed(*all[1]->child("condition"));
  const Statements inside = statements_of(*all[1]->child("consequence"));
  const bool returns = inside.size() == 1 && inside[0]->type == "return_statement";
  if (operator_of(test) != (returns ? ">=" : "<") || (!returns && all.size() > 2) ||
      kernel.variable(*test.child("left")) != index->variable ||
      !names_only_parameters(kernel, *test.child("right")))
    return {};
  all.erase(all.begin(), all.begin() + 2);
  return Work{index->variable, std::string(test.child("right")->text()), returns ? all : inside};
}

// The parameter of which the node is the element at `index`. Null where it is anything else.
const Declaration* array_of(const Kernel& kernel, const Node& node, const Declaration* index) {
  const bool is_element = node.type == "subscript_expression" && kernel.variable(index_of(node)) == index;
  const Declaration* const array = is_element ? kernel.variable(*node.children[0]) : nullptr;
  return array != nullptr && !array->is_local() ? array : nullptr;
}

const Node* assignment_in(const Statements& statements) {
  const bool is_one = statements.size() == 1 && statements[0]->type == "expression_statement";
  return is_one && statements[0]->children[0]->type == "assignment_expression" ? statements[0]->children[0]
                                                                               : nullptr;
}

std::string as_transform(const Kernel& kernel, const Work& work) {
  const Node* const assignment = assignment_in(work.statements);
  const Declaration* const output =
      assignment != nullptr ? array_of(kernel, *assignment->child("left"), work.index) : nullptr;
  if (output == nullptr || !effects_of(kernel, *assignment->child("right")).is_pure()) return "";
  std::vector<std::string_view> inputs;
  std::vector<std::string> parameters;
  bool is_map = true;
  const Substitute as_value = [&](const Node& node) -> std::optional<std::string> {
    const Declaration* const own = kernel.variable(node);
    is_map &= own == nullptr || (!own->is_local() && !is_pointer(*own));
    const Declaration* const array = array_of(kernel, node, work.index);
    if (array == nullptr) return {};
    if (std::ranges::count(inputs, array->name->text()) == 0) {
      inputs.push_back(array->name->text());
      parameters.push_back(fmt::format("{} {}", type_of(*array), inputs.back()));
    }
    return std::string(array->name->text());
  };
  std::string value = render(*assignment->child("right"), as_value);
  if (std::string_view operation = operator_of(*assignment); operation != "=") {
    operation.remove_suffix(1);
    value = fmt::format("{} {} {}", render(*assignment->child("left"), as_value), operation,
                        as_operand(*assignment->child("right"), value));
  }
  if (!is_map || inputs.empty()) return "";
  return fmt::format("warpfit::transform(warpfit::inputs({}), {}, {}, [=] __device__({}) {{ return {}; }})",
                     fmt::join(inputs, ", "), output->name->text(), work.count, fmt::join(parameters, ", "),
                     value);
}

// The offsets, for `for (j = offsets[i]; j < offsets[i + 1]; ++j)`. Null for another loop.
const Declaration* offsets_of(const Kernel& kernel, const CountedLoop& loop, const Declaration* index) {
  const Declaration* const offsets = array_of(kernel, *loop.start, index);
  return offsets != nullptr && operator_of(*loop.condition) == "<" &&
                 without_spaces(*loop.condition->child("right")) ==
                     fmt::format("{}[{}+1]", offsets->name->text(), index->name->text())
             ? offsets
             : nullptr;
}

std::string as_ragged_call(const Kernel& kernel, const Work& work) {
  const Statements& all = work.statements;
  const bool reduces = all.size() == 3;
  const auto loop = reduces || all.size() == 1 ? counted_loop(kernel, *all[reduces ? 1 : 0]) : std::nullopt;
  const Declaration* const offsets = loop ? offsets_of(kernel, *loop, work.index) : nullptr;
  const Node* const step = loop ? assignment_in(statements_of(*loop->loop->child("body"))) : nullptr;
  if (offsets == nullptr || step == nullptr) return "";
  const std::string arrays = fmt::format("warpfit::ragged{{{}, {}, {}}}", offsets->name->text(), work.count,
                                         kernel.new_name("total"));
  const Node& right = *step->child("right");
  if (!reduces) {
    // Its turns are independent if each reads only its own element of what it writes.
    const Declaration* const output = array_of(kernel, *step->child("left"), loop->counter);
    if (output == nullptr || !effects_of(kernel, right).is_pure() || any_node(right, [&](const Node& node) {
          return kernel.variable(node) == output && array_of(kernel, *node.parent, loop->counter) == nullptr;
        }))
      return "";
    return fmt::format("warpfit::for_each({}, [=] __device__(int {}, int, int {}) {{ {}; }})", arrays,
                       work.index->name->text(), loop->counter->name->text(), step->text());
  }
  const Declaration* const sum = kernel.variable(*step->child("left"));
  const Declaration* const input = array_of(kernel, right, loop->counter);
  const Node* const store = assignment_in({all[2]});
  const Declaration* const output =
      store != nullptr ? array_of(kernel, *store->child("left"), work.index) : nullptr;
  if (sum == nullptr || input == nullptr || output == nullptr || sum->value == nullptr ||
      !names_only_parameters(kernel, *sum->value) || type_of(*sum) != type_of(*output) ||
      operator_of(*step) != "+=" || operator_of(*store) != "=" ||
      kernel.variable(*store->child("right")) != sum)
    return "";
  return fmt::format("warpfit::reduce({}, {}, {}, cuda::std::plus<>(), {})", arrays, input->name->text(),
                     output->name->text(), sum->value->text());
}

}  // namespace

std::string library_call_for(const Kernel& kernel, const Evidence& evidence) {
  const std::optional<Work> work =
      kernel.is_plain() && !kernel.cooperates() ? work_of(kernel, evidence) : std::nullopt;
  if (!work) return "";
  const std::string map = as_transform(kernel, *work);
  return map.empty() ? as_ragged_call(kernel, *work) : map;
}

}  // namespace warpfit::rewrite
