#include "ptx/linkage.hpp"

#include <algorithm>

#include "ptx/addresses.hpp"

namespace warpfit::ptx {
namespace {

template <class Names>
auto find_in(const Names& names, const Module& from, std::string_view name) {
  auto found = names.find({&from, name});
  if (found == names.end()) found = names.find({nullptr, name});
  return found == names.end() ? nullptr : found->second;
}

}  // namespace

const Module& Linkage::add(std::unique_ptr<Module> module) {
  constexpr std::uint64_t function_spacing = 16;
  for (const Function& function : module->functions) {
    functions_[{module.get(), function.name}] = &function;
    if (function.is_visible) functions_.try_emplace({nullptr, function.name}, &function);
    addresses_[&function] = slot_start(function_slot) + function_spacing * functions_.size();
  }
  for (const Variable& variable : module->variables) {
    if (variable.is_extern && variable.space != Space::shared) continue;
    variables_[{module.get(), variable.name}] = &variable;
    if (variable.is_visible) variables_.try_emplace({nullptr, variable.name}, &variable);
  }
  return *modules_.emplace_back(std::move(module));
}

const Function* Linkage::find_function(const Module& from, std::string_view name) const {
  return find_in(functions_, from, name);
}

const Variable* Linkage::find_variable(const Module& from, std::string_view name) const {
  return find_in(variables_, from, name);
}

std::optional<std::uint64_t> Linkage::address_of(const Module& from, std::string_view name) const {
  const void* item = find_variable(from, name);
  const auto found = addresses_.find(item != nullptr ? item : find_function(from, name));
  return found == addresses_.end() ? std::nullopt : std::optional(found->second);
}

const Function* Linkage::kernel_at(std::uint64_t address) const {
  for (const auto& [name, function] : functions_) {
    if (function->is_kernel && address_of(*function) == address) return function;
  }
  return nullptr;
}

std::vector<const Function*> Linkage::functions_with_address_taken() const {
  std::vector<const Function*> taken;
  for (const auto& module : modules_) {
    const auto note = [&](std::string_view name) {
      const Function* function = find_function(*module, name);
      if (function != nullptr && !function->is_kernel && std::ranges::count(taken, function) == 0)
        taken.push_back(function);
    };
    for (const Variable& variable : module->variables) {
      for (const Relocation& relocation : variable.relocations) note(relocation.symbol);
    }
    for (const Function& function : module->functions) {
      for (const Statement& statement : function.body) {
        if (statement.spelling.name() == "mov" && !statement.operands.empty() &&
            statement.operands.back().form == Operand::Form::symbol)
          note(statement.operands.back().name);
      }
    }
  }
  return taken;
}

}  // namespace warpfit::ptx
