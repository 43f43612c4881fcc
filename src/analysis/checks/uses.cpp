#include "analysis/checks/uses.hpp"

#include <algorithm>
#include <set>

namespace warpfit::checks {
namespace {

using exec::Action;

bool holds(const exec::Operands& operands, std::uint32_t row) {
  return std::ranges::any_of(operands,
                             [&](const exec::Operand& one) { return one.is_register() && one.row == row; });
}

bool only_fills_registers(const exec::Op& op) { return op.action == Action::load || exec::only_computes(op); }

// Where the paths from a branch meet again, if they only fill registers. Else 0.
std::uint32_t end_of_choice(const exec::Program& program, const exec::Op& branch) {
  std::uint32_t end = program.index_of(branch) + 1;
  for (std::uint32_t index = end - 1; index < end; ++index) {
    const exec::Op& op = program.ops[index];
    if (op.action == Action::branch ? op.target <= index : !only_fills_registers(op)) return 0;
    if (op.action == Action::branch) end = std::max(end, op.target);
  }
  return end;
}

std::vector<const exec::Op*> follow(const exec::Program& program, const exec::Op& load) {
  std::set<const exec::Op*> uses;
  // An instruction, and a register that holds the value before it.
  std::set<std::pair<std::uint32_t, std::uint32_t>> seen;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> open;
  const auto reach = [&](std::uint32_t index, std::uint32_t row) {
    if (index < program.ops.size() && seen.emplace(index, row).second) open.emplace_back(index, row);
  };
  const auto take = [&](const exec::Op& op) {
    if (!only_fills_registers(op)) uses.insert(&op);
    for (const exec::Operand& result : op.out) reach(program.index_of(op) + 1, result.row);
  };
  take(load);
  while (!open.empty()) {
    const auto [index, row] = open.back();
    open.pop_back();
    const exec::Op& op = program.ops[index];
    if (holds(op.in, row)) {
      const std::uint32_t end = op.action == Action::branch ? end_of_choice(program, op) : 0;
      if (end == 0) take(op);
      for (std::uint32_t chosen = index + 1; chosen < (op.source->is_guard ? op.target : end); ++chosen) {
        if (program.ops[chosen].action != Action::branch) take(program.ops[chosen]);
      }
    }
    if (op.action == Action::branch) reach(op.target, row);
    if (exec::falls_through(op) && !holds(op.out, row)) reach(index + 1, row);
  }
  return {uses.begin(), uses.end()};
}

}  // namespace

const std::vector<const exec::Op*>& Uses::of(const exec::Op& load) {
  const auto [known, is_new] = known_.try_emplace(&load);
  if (is_new) known->second = follow(program_, load);
  return known->second;
}

}  // namespace warpfit::checks
