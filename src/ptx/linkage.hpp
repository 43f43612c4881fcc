#pragma once

#include <optional>

#include "ptx/module.hpp"

namespace warpfit::ptx {

// The modules of a program. A name means what its own module defines, or else what another makes visible.
class Linkage {
 public:
  const Module& add(std::unique_ptr<Module> module);
  // The text may hold several modules, which were linked. Each then looks in the others before any else.
  std::vector<const Module*> add_linked(const std::string& text);

  const Function* find_function(const Module& from, std::string_view name) const;
  const Variable* find_variable(const Module& from, std::string_view name) const;
  // These look only in the module, and in those that it was linked with.
  const Function* own_function(const Module& from, std::string_view name) const;
  const Variable* own_variable(const Module& from, std::string_view name) const;

  void place(const Variable& variable, std::uint64_t address) { addresses_[&variable] = address; }
  // Of a function, or of a variable that was placed.
  std::optional<std::uint64_t> address_of(const Module& from, std::string_view name) const;
  std::uint64_t address_of(const Function& function) const { return addresses_.at(&function); }

  // Null where no kernel has this address.
  const Function* kernel_at(std::uint64_t address) const;

  // All that an indirect call can reach.
  std::vector<const Function*> functions_with_address_taken() const;

 private:
  template <class Item>
  using Names = std::map<std::pair<const Module*, std::string_view>, const Item*>;

  std::vector<std::unique_ptr<Module>> modules_;
  Names<Function> functions_;  // visible names also stand under no module
  Names<Variable> variables_;
  std::unordered_map<const void*, std::uint64_t> addresses_;
};

}  // namespace warpfit::ptx
