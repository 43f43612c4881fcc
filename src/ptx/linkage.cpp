#include "ptx/linkage.hpp"

#include <algorithm>

#include "ptx/addresses.hpp"

namespace warpfit::ptx {
namespace {

template <class Names>
auto find_under(const Names& names, const Module* module, std::string_view name) {
  const auto found = names.find({module, name});
  return found == names.end() ? nullptr : found->second;
}

template <class Names>
auto find_in(const Names& names, const Module& from, std::string_view name) {
  const auto* const own = find_under(names, &from, name);
  return own != nullptr ? own : find_under(names, nullptr, name);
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

std::vector<const Module*> Linkage::add_linked(const std::string& text) {
  std::vector<const Module*> linked;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end) {
    const std::size_t header = start == 0 && !text.starts_with(".version") ? text.find("\n.version") : start;
    end = header == std::string::npos ? header : text.find("\n.version", header + 1);
    linked.push_back(&add(parse_module(text.substr(start, end - start))));
  }
  for (const Module* user : linked.size() > 1 ? linked : std::vector<const Module*>()) {
    for (const Module* module : linked) {
      for (const Function& function : module->functions) {
        if (function.is_visible) functions_.try_emplace({user, function.name}, &function);
      }
      for (const Variable& variable : module->variables) {
        if (variable.is_visible) variables_.try_emplace({user, variable.name}, &variable);
      }
    }
  }
  return linked;
}

const Function* Linkage::find_function(const Module& from, std::string_view name) const {
  return find_in(functions_, from, name);
}

const Variable* Linkage::find_variable(const Module& from, std::string_view name) const {
  return find_in(variables_, from, name);
}

const Function* Linkage::own_function(const Module& from, std::string_view name) const {
  return find_under(functions_, &from, name);
}

const Variable* Linkage::own_variable(const Module& from, std::string_view name) const {
  return find_under(variables_, &from, name);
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
