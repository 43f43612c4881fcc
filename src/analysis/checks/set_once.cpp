#include "analysis/checks/set_once.hpp"

#include <algorithm>
#include <functional>

namespace warpfit::checks {
namespace {

using exec::Action;

bool only_guards(const exec::Program& program, Uses& uses, const exec::Op& load, const exec::Op& store) {
  const exec::Op* branch = nullptr;
  for (const exec::Op* op = &load + 1; op != &store; ++op) {
    if (op->action > Action::special &&
        (op->action != Action::branch || std::exchange(branch, op) != nullptr))
      return false;
  }
  if (branch == nullptr || branch->target != program.index_of(store) + 1) return false;
  return uses.of(load) == (branch->source->is_guard ? std::vector{branch, &store} : std::vector{branch});
}

// The instruction from which the only way to this one is straight on.
std::uint32_t start_of_run(const exec::Program& program, const exec::Op& last) {
  std::uint32_t start = program.starts[last.routine];
  for (const exec::Op& op : program.ops) {
    if (op.action == Action::branch && op.target <= program.index_of(last))
      start = std::max(start, op.target);
  }
  return start;
}

// Equal values get equal numbers. Unoptimised code works an address out anew for each access.
class ValueNumbers {
 public:
  explicit ValueNumbers(const exec::Program& program) : program_(program) {}

  std::uint64_t of(const exec::Operand& operand) {
    if (!operand.is_register()) return number("constant", {program_.constant_forms[operand.row].base});
    const auto known = of_row_.find(operand.row);
    return known != of_row_.end() ? known->second : number("register", {operand.row});
  }

  void step(const exec::Op& op) {
    const bool is_pure = exec::only_computes(op) || op.action == Action::special;
    std::vector<std::uint64_t> key{is_pure ? 0 : program_.index_of(op) + 1, op.mode.choice, op.mode.variant};
    for (const exec::Operand& input : op.in) key.push_back(of(input));
    for (const exec::Operand& result : op.out) {
      key.push_back(0);
      of_row_[result.row] = number(op.source->spelling.text, key);
    }
  }

 private:
  std::uint64_t number(std::string_view name, const std::vector<std::uint64_t>& key) {
    return numbers_.try_emplace({name, key}, numbers_.size()).first->second;
  }

  const exec::Program& program_;
  std::map<std::uint32_t, std::uint64_t> of_row_;
  std::map<std::pair<std::string_view, std::vector<std::uint64_t>>, std::uint64_t> numbers_;
};

bool have_one_address(const exec::Program& program, const exec::Op& load, const exec::Op& store) {
  ValueNumbers values(program);
  const exec::Op* op = &program.ops[start_of_run(program, store)];
  if (op > &load) return false;
  for (; op != &load; ++op) values.step(*op);
  const std::uint64_t address = values.of(load.in[0]);
  for (; op != &store; ++op) values.step(*op);
  return values.of(store.in[0]) == address;
}

}  // namespace

bool SetOnce::matches(const exec::Op& load, const exec::Op& store) {
  if (load.action != Action::load || store.action != Action::store || &store < &load ||
      load.bytes != store.bytes ||
      std::any_of(store.in.begin() + 1, store.in.end(), std::mem_fn(&exec::Operand::is_register)))
    return false;
  const auto [known, is_new] = known_.try_emplace({&load, &store});
  if (is_new)
    known->second = only_guards(program_, uses_, load, store) && have_one_address(program_, load, store);
  return known->second;
}

}  // namespace warpfit::checks
