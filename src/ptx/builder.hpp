#pragma once

#include "ptx/addresses.hpp"
#include "ptx/kernel.hpp"

namespace warpfit::ptx {

// Calls that nest deeper are made at run time, and lines that do lose their outer callers.
inline constexpr std::size_t deepest_inlining = 256;

// Collects the instructions of a kernel's routines, and numbers what they refer to.
class Builder {
 public:
  Builder(const Linkage& linkage, const Function& entry);

  const Linkage& linkage() const { return linkage_; }
  Kernel& kernel() { return kernel_; }
  Routine& routine() { return *routine_; }

  // Adds the function to the routines, unless it is among them.
  void require_routine(const Function& function);
  void require_indirect_targets();
  void start_routine(Routine& routine);

  // What is emitted from now on stands for the next PTX instruction.
  void start_statement(std::uint32_t place);
  std::uint32_t ordinal() const { return statements_; }
  Instruction& emit(Instruction instruction);
  Value emit_value(Role role, std::string_view spelling, int words, const Values& in);
  void emit_move(Value to, Value from);
  void emit_label(std::uint32_t label);

  Value new_register(int words);
  std::uint32_t new_label() { return labels_++; }
  std::uint32_t place_of(const Module& module, const Position& position, std::uint32_t caller);

  std::uint32_t shared_address(const Variable& variable);
  std::uint32_t new_local_object(Object object);
  Value local_address(std::uint32_t object, std::int64_t offset);

 private:
  std::uint32_t place_in(const Module& module, const Position& position, std::uint32_t caller);

  const Linkage& linkage_;
  Kernel kernel_;
  Routine* routine_ = nullptr;
  std::uint32_t labels_ = 0;
  std::uint32_t place_ = 0;
  std::uint32_t statements_ = 0;
  std::uint32_t window_left_ = shared_window;
  bool has_indirect_targets_ = false;
  std::map<std::tuple<const char*, int, std::uint32_t>, std::uint32_t> places_;
  std::unordered_map<const Variable*, std::uint32_t> shared_arrays_;
};

}  // namespace warpfit::ptx
