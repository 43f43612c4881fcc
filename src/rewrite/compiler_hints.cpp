// Pragmas and launch bounds, which change no statement.
#include "rewrite/effects.hpp"
#include "rewrite/rewrites.hpp"
#include "rewrite/writer.hpp"

namespace warpfit::rewrite {

Proposals unroll_loops(const Kernel& kernel, const Evidence& evidence) {
  // nvcc's own choice is 4.
  constexpr int factor = 16;
  if (!evidence.loses({FindingId::few_bytes_in_flight, FindingId::underfilled, FindingId::low_occupancy}))
    return {};
  Replacements unrolled;
  for (const Node* loop : kernel.find("for_statement")) {
    const Node& inside = *loop->child("body");
    const Effects effects = effects_of(kernel, inside);
    const std::vector<std::string> before = lead_in(*loop);
    const std::string_view text = loop->file->text;
    const bool starts_line = text[text.find_last_not_of(" \t", loop->begin - 1)] == '\n';
    const Node* const end =
        loop->child("condition") != nullptr ? loop->child("condition")->child("right") : nullptr;
    // nvcc unrolls a short loop by itself.
    if (end != nullptr &&
        source::evaluate(source::formula_of(kernel.codebase, *end, *end)).value_or(factor + 1) <= factor)
      continue;
    if (!effects.loads || effects.has_barrier || !starts_line || loop->parent->type != "compound_statement" ||
        std::ranges::any_of(before, [](const std::string& line) { return line.starts_with('#'); }) ||
        any_node(inside, [](const Node& node) {
          return has_type(node, {"for_statement", "while_statement"});
        }))
      continue;
    Writer writer(kernel, *loop);
    writer.line("#pragma unroll {}", factor);
    writer.copy(*loop, std::string(loop->text()));
    unrolled[loop] = writer.finish();
  }
  if (unrolled.empty()) return {};
  return {{{"unroll"}, fmt::format("loops unrolled {} times", factor), render(kernel.function, unrolled)}};
}

Proposals bound_launches(const Kernel& kernel, const Evidence& evidence) {
  constexpr int registers_per_sm = 65536;
  const auto global = std::ranges::find(kernel.function.children, "__global__", &Node::text);
  if (!evidence.loses({FindingId::low_occupancy}) || evidence.largest_block == 0 ||
      kernel.uses({"__launch_bounds__", "__maxnreg__"}) || global == kernel.function.children.end())
    return {};
  const int blocks_now = registers_per_sm / (std::max(evidence.registers, 1) * evidence.largest_block);
  for (const int registers : {128, 96, 80, 64, 48, 40, 32}) {
    const int blocks = registers_per_sm / (registers * evidence.largest_block);
    if (blocks <= blocks_now) continue;
    return {{{"launch-bounds"},
             fmt::format("launch bounds that fit {} blocks on an SM", blocks),
             render(kernel.function, {{*global, fmt::format("__global__ __launch_bounds__({}, {})",
                                                            evidence.largest_block, blocks)}})}};
  }
  return {};
}

}  // namespace warpfit::rewrite
