#include "analysis/checks/thread_guards.hpp"

#include <algorithm>
#include <set>

#include "exec/observer.hpp"

namespace warpfit::checks {

// Null where several instructions can have given the register its value.
const exec::Op* ThreadGuards::only_writer(const exec::Op& user, const exec::Operand& operand) const {
  const auto overlaps = [&](const exec::Operand& result) {
    return result.row < operand.row + operand.words && operand.row < result.row + result.words;
  };
  const exec::Op* writer = nullptr;
  std::set<std::uint32_t> seen;
  for (std::vector open{program_.index_of(user)}; !open.empty();) {
    const std::uint32_t index = open.back();
    open.pop_back();
    if (index == program_.starts[user.routine]) return nullptr;
    std::vector<std::uint32_t> before;
    if (exec::falls_through(program_.ops[index - 1])) before.push_back(index - 1);
    for (auto [branch, end] = branches_to_.equal_range(index); branch != end; ++branch)
      before.push_back(branch->second);
    for (const std::uint32_t earlier : before) {
      if (!seen.insert(earlier).second) continue;
      if (const exec::Op& op = program_.ops[earlier]; std::ranges::none_of(op.out, overlaps)) {
        open.push_back(earlier);
      } else if (std::exchange(writer, &op) != nullptr) {
        return nullptr;
      }
    }
  }
  const bool is_whole =
      writer != nullptr && writer->out[0].row == operand.row && writer->out[0].words == operand.words;
  return is_whole ? writer : nullptr;
}

ThreadGuards::Value ThreadGuards::input_of(std::uint32_t warp, const exec::Op& user,
                                           const exec::Operand& operand) {
  if (operand.is_register()) {
    const exec::Op* const writer = only_writer(user, operand);
    return writer != nullptr ? result_of(warp, *writer) : Value{};
  }
  Value constant{.known = exec::all_lanes};
  constant.bits.fill(program_.constant_forms[operand.row].base);
  return constant;
}

// The executor's own code does the arithmetic, on registers that hold only the inputs.
ThreadGuards::Value ThreadGuards::compute(std::uint32_t warp, const exec::Op& op) {
  Value result{.known = exec::all_lanes};
  exec::Mask zeros = 0;
  std::vector<Value> inputs;
  for (const exec::Operand& operand : op.in) {
    const Value& input = inputs.emplace_back(input_of(warp, op, operand));
    result.known &= input.known;
    zeros |= input.known & exec::lanes_where([&](int lane) { return input.bits[lane] == 0; });
  }
  if (op.source->spelling.name() == "and") result.known |= zeros;
  if (result.known == 0) return {};

  const std::uint32_t words = program_.kernel.routines[op.routine].registers;
  std::vector<exec::Row> rows(words);
  std::vector<exec::Affine> forms(words);
  exec::Frame frame{{rows.data(), forms.data()}, program_.constants.data(), program_.constant_forms.data()};
  frame.select(exec::all_lanes);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    for (const int lane : exec::Lanes{op.in[index].is_register() ? exec::all_lanes : 0})
      frame.set(op.in[index], lane, inputs[index].bits[lane]);
  }
  op.compute(op, frame);
  for (int lane = 0; lane < exec::lane_count; ++lane) result.bits[lane] = frame.get(op.out[0], lane);
  return result;
}

ThreadGuards::Value ThreadGuards::result_of(std::uint32_t warp, const exec::Op& op) {
  // The entry is made first, so that a value which depends on itself is unknown.
  const auto [entry, is_new] = results_.try_emplace({warp, &op});
  if (!is_new) return entry->second;
  Value result;
  if (exec::only_computes(op)) {
    result = compute(warp, op);
  } else if (op.action == exec::Action::special) {
    const auto special = exec::choice_of<exec::Special>(op);
    const bool is_thread = special == exec::Special::thread && op.mode.variant == 0;
    if (is_thread || special == exec::Special::lane) result.known = exec::all_lanes;
    for (int lane = 0; lane < exec::lane_count; ++lane)
      result.bits[lane] = (is_thread ? warp * exec::lane_count : 0) + lane;
  } else if (op.action == exec::Action::exchange && exec::is_shuffle(exec::choice_of<exec::Collective>(op))) {
    // Triton shuffles a warp's number, to show the compiler that all lanes have the same.
    const Value input = input_of(warp, op, op.in[0]);
    if (input.known == exec::all_lanes && std::ranges::count(input.bits, input.bits[0]) == exec::lane_count)
      result = input;
  }
  return entry->second = result;
}

exec::Mask ThreadGuards::may_pass(std::uint32_t warp, const exec::Op& guard) {
  if (branches_to_.empty()) {
    for (const exec::Op& op : program_.ops) {
      if (op.action == exec::Action::branch) branches_to_.emplace(op.target, program_.index_of(op));
    }
  }
  const Value condition = input_of(warp, guard, guard.in[0]);
  const exec::Mask skips =
      exec::lanes_where([&](int lane) { return (condition.bits[lane] != 0) != guard.source->is_negated; });
  return ~(condition.known & skips);
}

}  // namespace warpfit::checks
