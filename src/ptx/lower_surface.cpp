#include "ptx/lower_surface.hpp"

namespace warpfit::ptx {

bool is_surface_instruction(const Spelling& spelling) {
  return spelling.name() == "suld" || spelling.name() == "sust";
}

bool is_texture_instruction(const Spelling& spelling) {
  return spelling.name() == "tex" || spelling.name() == "tld4" || is_surface_instruction(spelling);
}

bool lower_surface(Builder& builder, Instruction instruction) {
  const Spelling spelling = instruction.spelling;
  const bool is_load = spelling.name() == "suld";
  const int count = 1 << (1 + spelling.which({"v2", "v4"}));
  if (!spelling.has("b") || std::ssize(instruction.in) < 2 + (is_load ? 0 : count)) return false;
  const std::string text = std::string(is_load ? "ld.global" : "st.global") +
                           (count == 1 ? "" : ".v" + std::to_string(count)) + ".b" +
                           std::to_string(spelling.type().bits);
  const Value address = builder.new_register(2);
  const Value is_inside = builder.new_register(1);
  Instruction access{is_load ? Role::load : Role::store,
                     {builder.kernel().spellings.emplace_back(text)},
                     instruction.out,
                     {address}};
  if (!is_load) {
    access.in.insert(access.in.end(), instruction.in.end() - count, instruction.in.end());
    instruction.in.resize(instruction.in.size() - count);
  }
  instruction.out = {address, is_inside};
  builder.emit(instruction);
  for (const Value& result : access.out) builder.emit_move(result, Value::constant(0));
  const std::uint32_t after = builder.new_label();
  builder.emit({.role = Role::branch,
                .spelling = {"bra"},
                .in = {is_inside},
                .target = after,
                .is_negated = true,
                .is_guard = true});
  builder.emit(access);
  builder.emit_label(after);
  return true;
}

}  // namespace warpfit::ptx
