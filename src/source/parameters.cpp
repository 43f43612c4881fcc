#include "source/parameters.hpp"

namespace warpfit::source {
namespace {

// Null where the node defines no kernel.
const Node* parameters_of_kernel(const Node& node) {
  const Node* const name = node.type == "function_definition" && is_kernel(node) ? name_in(&node) : nullptr;
  const Node* const declarator = name != nullptr ? name->enclosing("function_declarator") : nullptr;
  return declarator != nullptr ? declarator->child("parameters") : nullptr;
}

}  // namespace

std::map<std::string, std::set<std::string>> restricted_parameters(const Texts& texts) {
  std::map<std::string, std::set<std::string>> kernels;
  for (const auto& [path, text] : texts) {
    if (text.find("__restrict") == std::string::npos) continue;
    for (const File file(path, text); const Node& node : file.nodes) {
      const Node* const parameters = parameters_of_kernel(node);
      if (parameters == nullptr) continue;
      std::set<std::string> own;
      for (const Node* parameter : parameters->named_children()) {
        // In `T* __restrict__* p` it says nothing of p.
        const std::string_view words = parameter->text();
        if (name_in(parameter) != nullptr &&
            words.find("__restrict", words.rfind('*')) != std::string_view::npos)
          own.emplace(name_in(parameter)->text());
      }
      std::erase_if(kernels.try_emplace(std::string(name_in(&node)->text()), own).first->second,
                    [&](const std::string& known) { return !own.contains(known); });
    }
  }
  return kernels;
}

std::vector<std::string> parameter_names(const File& file, std::string_view kernel) {
  std::vector<std::string> names;
  for (const Node& node : file.nodes) {
    const Node* const parameters = parameters_of_kernel(node);
    if (parameters == nullptr || name_in(&node)->text() != kernel) continue;
    if (!names.empty()) return {};
    for (const Node* parameter : parameters->named_children())
      names.emplace_back(name_in(parameter) != nullptr ? name_in(parameter)->text() : "");
  }
  return names;
}

}  // namespace warpfit::source
