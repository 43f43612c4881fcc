#include "ptx/builder.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace warpfit::ptx {

Builder::Builder(const Linkage& linkage, const Function& entry) : linkage_(linkage) {
  require_routine(entry);
  for (std::size_t index = 0; index < entry.parameters; ++index) {
    const Variable& parameter = entry.variables[index];
    kernel_.parameters.push_back({round_up(kernel_.parameter_bytes, parameter.alignment), &parameter});
    kernel_.parameter_bytes = kernel_.parameters.back().offset + static_cast<std::uint32_t>(parameter.bytes);
    if (kernel_.parameter_bytes > 1 << 20)
      throw Error("the kernel's parameters are larger than any GPU takes");
  }
}

void Builder::require_routine(const Function& function) {
  if (std::ranges::count(kernel_.routines, &function, &Routine::function) == 0)
    kernel_.routines.push_back({&function, linkage_.address_of(function)});
}

void Builder::require_indirect_targets() {
  if (std::exchange(has_indirect_targets_, true)) return;
  for (const Function* function : linkage_.functions_with_address_taken()) require_routine(*function);
}

void Builder::start_routine(Routine& routine) {
  routine_ = &routine;
  labels_ = 0;
}

void Builder::start_statement(std::uint32_t place) {
  place_ = place;
  ++statements_;
}

Instruction& Builder::emit(Instruction instruction) {
  instruction.place = place_;
  instruction.ordinal = statements_;
  return routine_->code.emplace_back(std::move(instruction));
}

Value Builder::emit_value(Role role, std::string_view spelling, int words, const Values& in) {
  return emit({role, {spelling}, {new_register(words)}, in}).out[0];
}

void Builder::emit_move(Value to, Value from) {
  const bool widens = to.words == 2 && from.words == 1;
  emit({widens ? Role::compute : Role::move, {widens ? "cvt.u64.u32" : "mov"}, {to}, {from}});
}

void Builder::emit_label(std::uint32_t label) { emit({.role = Role::label, .target = label}); }

Value Builder::new_register(int words) {
  return {0, routine_->registers++, static_cast<std::uint8_t>(words)};
}

std::uint32_t Builder::place_of(const Module& module, const Position& position, std::uint32_t caller) {
  std::vector<const Position*> calls;
  for (int at = position.inlined_at; at >= 0 && calls.size() < deepest_inlining;
       at = module.call_sites[at].inlined_at)
    calls.push_back(&module.call_sites[at]);
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) caller = place_in(module, **call, caller);
  return place_in(module, position, caller);
}

std::uint32_t Builder::place_in(const Module& module, const Position& position, std::uint32_t caller) {
  const auto file = module.files.find(position.file);
  if (file == module.files.end() || position.line == 0) return caller;
  const auto [known, is_new] = places_.try_emplace({file->second.data(), position.line, caller},
                                                   static_cast<std::uint32_t>(kernel_.places.size()));
  if (is_new) kernel_.places.push_back({file->second, position.line, caller});
  return known->second;
}

std::uint32_t Builder::shared_address(const Variable& variable) {
  if (variable.is_extern && variable.bytes == 0) {
    SourceName& dynamic = kernel_.shared[dynamic_shared_array].source;
    if (dynamic.name.empty()) dynamic = variable.source;
    if (dynamic.name.empty()) dynamic.name = variable.name;
    return shared_start(dynamic_shared_array);
  }
  const auto [known, is_new] =
      shared_arrays_.try_emplace(&variable, static_cast<std::uint32_t>(kernel_.shared.size()));
  if (is_new) {
    if (known->second == most_shared_arrays)
      throw Error("the kernel has over {} shared variables, which is more than warpfit can run",
                  known->second);
    const std::uint32_t offset = round_up(kernel_.static_shared_bytes, variable.alignment);
    kernel_.shared.push_back({offset, static_cast<std::uint32_t>(variable.bytes), variable.source});
    kernel_.shared.back().symbol = variable.name;
    kernel_.static_shared_bytes = offset + kernel_.shared.back().bytes;
    constexpr std::uint32_t smallest_matrix = 256;
    constexpr std::uint32_t swizzle_period = 1024;
    if (const std::uint64_t room = round_up(variable.bytes, swizzle_period);
        variable.bytes >= smallest_matrix && room < window_left_)
      kernel_.shared.back().window = window_left_ -= static_cast<std::uint32_t>(room);
  }
  return shared_start(known->second) + kernel_.shared[known->second].window;
}

std::uint32_t Builder::new_local_object(Object object) {
  routine_->frame_bytes = std::max(routine_->frame_bytes, round_up(object.offset + object.bytes, frame_unit));
  if (kernel_.locals.size() == most_local_objects || routine_->frame_bytes > stack_bytes)
    throw Error("the kernel has more local variables than warpfit can run");
  kernel_.locals.push_back(std::move(object));
  return static_cast<std::uint32_t>(kernel_.locals.size() - 1);
}

Value Builder::local_address(std::uint32_t object, std::int64_t offset) {
  const Value address = Value::constant(local_start(object) + offset);
  return routine_->function->is_kernel ? address : emit_value(Role::frame_address, "mov", 2, {address});
}

}  // namespace warpfit::ptx
