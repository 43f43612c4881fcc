#include "source/launch_source.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace warpfit::source {
namespace {

std::string_view callee_of(const Node& call) {
  const Node* const name = name_in(call.child("function"));
  return name != nullptr ? name->text() : "";
}

const Node& find_launch(const Codebase& codebase, const SourceLine& site, const std::string& kernel) {
  const File* const file = site.file.empty() ? nullptr : codebase.find_file(site.file);
  if (file == nullptr) throw Error("it is launched from code that is generated, or not among the sources");
  std::vector<const Node*> calls;
  for (const Node* call : codebase.launches()) {
    if (call->file != file || is_in_macro(*call) || call->line() > site.line) continue;
    if (site.line <= call->line() + std::ranges::count(call->text(), '\n')) calls.push_back(call);
  }
  if (calls.empty()) throw Error("it is launched inside a macro, by a library, or with no <<< >>>");
  std::erase_if(calls, [&](const Node* call) { return callee_of(*call) != kernel; });
  if (calls.empty()) throw Error("its line launches whichever kernel it is given");
  if (calls.size() > 1) throw Error("its line launches it twice");
  return *calls[0];
}

}  // namespace

std::string_view function_around(const Node& node) {
  const Node* const name = name_in(node.enclosing("function_definition"));
  return name != nullptr ? name->text() : "";
}

LaunchSource::LaunchSource(const Codebase& own_codebase, const SourceLine& site,
                           const std::string& own_kernel)
    : LaunchSource(own_codebase, find_launch(own_codebase, site, own_kernel)) {}

LaunchSource::LaunchSource(const Codebase& own_codebase, const Node& own_call)
    : codebase(&own_codebase), call(&own_call), kernel(callee_of(own_call)) {
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<Formula> given =
        formulas_of_list(*codebase, *call->child_of_type("kernel_call_syntax"), {axis, axis});
    given.resize(3);
    std::tie(grid[axis], block[axis], shared_bytes) = std::tie(given[0], given[1], given[2]);
  }
  if (const Node* const list = call->child("arguments")) arguments = formulas_of_list(*codebase, *list, {});
}

std::vector<Formula> LaunchSource::formulas() const {
  return {grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes};
}

bool LaunchSource::reaches_kernel(const Declaration& constant) const {
  const auto is_it = [&](const Formula& part) { return part.declaration == &constant; };
  return std::ranges::any_of(arguments, [&](const Formula& argument) { return argument.any_part(is_it); }) ||
         std::ranges::any_of(codebase->uses_of(constant), [&](const Node* use) {
           return call->child("function")->contains(*use) || function_around(*use) == kernel;
         });
}

bool LaunchSource::scales_shared_memory(const Node* part) const {
  return shared_bytes.uses(part) && shared_bytes.any_part([](const Formula& own) {
    return own.kind == Formula::Kind::unknown && own.node != nullptr && own.node->type != "sizeof_expression";
  });
}

std::optional<int> LaunchSource::argument_for(const Node* part) const {
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (arguments[index].innermost().node == part) return static_cast<int>(index);
  }
  return std::nullopt;
}

}  // namespace warpfit::source
