#include "rewrite/thread_index.hpp"

#include "rewrite/steps.hpp"

namespace warpfit::rewrite {
namespace {

// A cast to a wide integer changes no value here.
const Node& bare(const Node& expression) {
  const Node& node = unbracketed(expression);
  const std::vector<const Node*> parts = node.named_children();
  const auto is_wide = [](std::string_view type) {
    return type.find("int") != std::string_view::npos || type.find("size_t") != std::string_view::npos ||
           type.find("long") != std::string_view::npos;
  };
  if (node.type == "cast_expression" && is_wide(parts[0]->text())) return bare(*parts[1]);
  const bool is_cast = node.type == "call_expression" && is_wide(parts[0]->text()) &&
                       (parts[0]->type == "primitive_type" || callee_of(node) == "static_cast");
  return is_cast && parts[1]->named_children().size() == 1 ? bare(*parts[1]->named_children()[0]) : node;
}

// Both orders of the two operands of this operation. Empty for another node.
std::vector<std::pair<const Node*, const Node*>> operands_of(const Node& expression,
                                                             std::string_view operation) {
  const Node& node = bare(expression);
  if (node.type != "binary_expression" || operator_of(node) != operation) return {};
  const Node* const left = &bare(*node.child("left"));
  const Node* const right = &bare(*node.child("right"));
  return {{left, right}, {right, left}};
}

bool is_block_extent(const Kernel& kernel, const Evidence& evidence, const Node& node, int axis) {
  return evidence.fixed_block[axis] != 0 &&
         source::evaluate(source::formula_of(kernel.codebase, node, node)) == evidence.fixed_block[axis];
}

// Finds every `blockIdx.x * blockDim.x + threadIdx.x` of one axis, also behind locals such as `tx`.
class IndexSums {
 public:
  IndexSums(const Kernel& kernel, const Evidence& evidence, int grid_axis, int block_axis)
      : block_(fmt::format("blockIdx.{}", "xyz"[grid_axis])),
        thread_(fmt::format("threadIdx.{}", "xyz"[block_axis])),
        extent_(fmt::format("blockDim.{}", "xyz"[block_axis])),
        kernel_(kernel) {
    for (const Node* sum : kernel.find("binary_expression")) {
      for (const auto& [product, thread] : operands_of(*sum, "+")) {
        for (const auto& [block, extent] : operands_of(*product, "*")) {
          if (meaning_of(*block) != block_ || meaning_of(*thread) != thread_) continue;
          if (meaning_of(*extent) != extent_ && !is_block_extent(kernel, evidence, *extent, block_axis))
            continue;
          sums.push_back(sum);
          text = fmt::format(
              "{} * {} + {}", block_,
              meaning_of(*extent) == extent_ ? extent_ : as_operand(*extent, std::string(extent->text())),
              thread_);
          for (const Node* part : {block, extent, thread}) {
            if (const Declaration* const own = alias(*part)) aliases.insert(own);
          }
        }
      }
    }
  }

  // Whether the kernel sees its place along this axis in no other way, and all of it in 32 bits.
  bool are_all() const {
    const auto is_covered = [&](const Node& node) {
      return std::ranges::any_of(sums, [&](const Node* sum) { return sum->contains(node); }) ||
             std::ranges::any_of(aliases,
                                 [&](const Declaration* own) { return own->declarator->contains(node); });
    };
    const auto widens = [](const Node& node) {
      return has_type(node, {"cast_expression", "call_expression"});
    };
    return !sums.empty() &&
           std::ranges::none_of(sums, [&](const Node* sum) { return any_node(*sum, widens); }) &&
           !any_node(kernel_.body, [&](const Node& node) {
             if (!has_type(node, {"identifier", "field_expression"})) return false;
             const std::string meaning = meaning_of(node);
             return (meaning == block_ || meaning == thread_ || meaning == extent_) && !is_covered(node);
           });
  }

  std::vector<const Node*> sums;
  Variables aliases;
  std::string text;

 private:
  const Declaration* alias(const Node& node) const {
    const Declaration* const own = kernel_.variable(node);
    const bool is_alias = own != nullptr && own->value != nullptr && own->value->type == "field_expression" &&
                          own->declarator->parent->parent == &kernel_.body &&
                          (type_of(*own).ends_with("int") || type_of(*own) == "unsigned") &&
                          type_of(*own).find("long") == std::string_view::npos && is_index_type(*own) &&
                          kernel_.codebase.writes_of(*own).empty();
    return is_alias ? own : nullptr;
  }

  std::string meaning_of(const Node& node) const {
    const Declaration* const own = alias(node);
    return without_spaces(own != nullptr ? *own->value : node);
  }

  std::string block_;
  std::string thread_;
  std::string extent_;
  const Kernel& kernel_;
};

}  // namespace

std::optional<std::string> with_named_indices(const Kernel& kernel, const Evidence& evidence) {
  if (!kernel.is_plain()) return {};
  Writer writer(kernel, kernel.body);
  Replacements named;
  Variables dropped;
  for (int axes = 0; axes < 9; ++axes) {
    const IndexSums index(kernel, evidence, axes / 3, axes % 3);
    if (!index.are_all() || thread_index(kernel, evidence, axes / 3)) continue;
    const Declaration* const owner = kernel.codebase.owner_of(*index.sums[0]);
    if (index.sums.size() == 1 && owner != nullptr && &unbracketed(*owner->value) == index.sums[0] &&
        owner->declarator->parent->parent == &kernel.body && kernel.codebase.writes_of(*owner).empty()) {
      named[owner->value] = index.text;
      dropped.insert(index.aliases.begin(), index.aliases.end());
    } else if (index.aliases.empty()) {
      // Through signed locals, the sum would have had another type.
      const std::string name = kernel.new_name(fmt::format("thread_{}", "xyz"[axes / 3]));
      writer.line("const unsigned {} = {};", name, index.text);
      for (const Node* sum : index.sums) named[sum] = name;
    }
  }
  if (named.empty()) return {};
  for (const Step& step : steps_of(kernel, kernel.body)) {
    if (!dropped.contains(step.declared)) step.write(writer, substitute_for(named));
  }
  return render(kernel.function, {{&kernel.body, writer.finish()}});
}

std::optional<ThreadIndex> thread_index(const Kernel& kernel, const Evidence& evidence, int grid_axis) {
  const auto mentions = [&](const char* name, int axis) {
    return kernel.mentions(fmt::format("{}.{}", name, "xyz"[axis]));
  };
  const std::vector<const Node*> blocks = mentions("blockIdx", grid_axis);
  const Declaration* const variable = blocks.size() == 1 ? kernel.codebase.owner_of(*blocks[0]) : nullptr;
  if (variable == nullptr || !is_index_type(*variable) ||
      variable->declarator->parent->parent != &kernel.body || !kernel.codebase.writes_of(*variable).empty() ||
      !mentions("gridDim", grid_axis).empty())
    return {};
  for (const auto& [product, thread] : operands_of(*variable->value, "+")) {
    for (const auto& [block, extent] : operands_of(*product, "*")) {
      for (int axis = 0; axis < 3 && block == blocks[0]; ++axis) {
        const std::vector<const Node*> extents = mentions("blockDim", axis);
        const bool is_constant = extents.empty() && is_block_extent(kernel, evidence, *extent, axis);
        if (mentions("threadIdx", axis) == std::vector{thread} &&
            (is_constant || extents == std::vector{extent}))
          return ThreadIndex{variable, grid_axis, axis};
      }
    }
  }
  return {};
}

}  // namespace warpfit::rewrite
