#include "source/restricted.hpp"

namespace warpfit::source {

std::map<std::string, std::set<std::string>> restricted_parameters(const Texts& texts) {
  std::map<std::string, std::set<std::string>> kernels;
  for (const auto& [path, text] : texts) {
    if (text.find("__restrict") == std::string::npos) continue;
    for (const File file(path, text); const Node& node : file.nodes) {
      const Node* const name =
          node.type == "function_definition" && is_kernel(node) ? name_in(&node) : nullptr;
      const Node* const declarator = name != nullptr ? name->enclosing("function_declarator") : nullptr;
      if (declarator == nullptr) continue;
      std::set<std::string> own;
      for (const Node* parameter : declarator->child("parameters")->named_children()) {
        // In `T* __restrict__* p` it says nothing of p.
        const std::string_view words = parameter->text();
        if (name_in(parameter) != nullptr &&
            words.find("__restrict", words.rfind('*')) != std::string_view::npos)
          own.emplace(name_in(parameter)->text());
      }
      std::erase_if(kernels.try_emplace(std::string(name->text()), own).first->second,
                    [&](const std::string& known) { return !own.contains(known); });
    }
  }
  return kernels;
}

}  // namespace warpfit::source
