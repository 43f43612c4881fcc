#include "ptx/indexing.hpp"

#include <bitset>
#include <set>
#include <utility>

#include "ptx/polynomial.hpp"
#include "support/error.hpp"

namespace warpfit::ptx {
namespace {

// What a value may derive from. Each of the first six has three axes, and the first four are special
// registers.
enum Origin : std::uint32_t {
  thread_index = 0,
  block_index = 3,
  block_size = 6,
  grid_size = 9,
  block_loop = 12,
  grid_loop = 15,
  lane_index = 18,
  kernel_argument = 19,
  origins = 20,
};

using Origins = std::bitset<origins>;

std::optional<std::uint32_t> special_register(const Operand& operand) {
  constexpr std::array names{"%tid.", "%ctaid.", "%ntid.", "%nctaid."};
  for (std::uint32_t kind = 0; kind < names.size(); ++kind) {
    if (operand.form == Operand::Form::symbol && operand.name.starts_with(names[kind]))
      return 3 * kind + std::min<std::uint32_t>(operand.name.back() - 'x', 2);
  }
  return std::nullopt;
}

template <class Visit>
void for_each_leaf(const Operand& operand, const Visit& visit) {
  if (operand.form != Operand::Form::list) return visit(operand);
  for (const Operand& item : operand.items) for_each_leaf(item, visit);
}

bool is_named(const Statement& statement, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, statement.spelling.name()) != 0;
}

bool writes_register(const Statement& statement) {
  const std::string_view name = statement.spelling.name();
  const bool is_barrier = (name == "bar" || name == "barrier") && !statement.spelling.has("red");
  return !statement.operands.empty() && !statement.operands[0].is_address && !is_barrier &&
         name != "nanosleep" && name != "brx" && name != "call";
}

template <class Visit>
void for_each_input(const Statement& statement, const Visit& visit) {
  for (std::size_t index = writes_register(statement) ? 1 : 0; index < statement.operands.size(); ++index)
    for_each_leaf(statement.operands[index], visit);
}

template <class Visit>
void for_each_result(const Statement& statement, const Visit& visit) {
  if (!writes_register(statement)) return;
  for_each_leaf(statement.operands[0], [&](const Operand& operand) {
    if (operand.form == Operand::Form::reg) visit(operand.index);
  });
}

// Each register as a polynomial in the special registers, and in the registers that are no polynomial
// themselves. The thread's index is written as its global index less the block's start, so that the start
// cancels wherever the kernel adds it.
class Algebra {
 public:
  Algebra(const Function& kernel, const std::array<std::uint32_t, 3>& widths)
      : widths_(widths), writers_(kernel.registers.size()), values_(kernel.registers.size()) {
    for (const Statement& statement : kernel.body)
      for_each_result(statement, [&](std::uint32_t reg) { ++writers_[reg]; });
    for (std::uint32_t reg = 0; reg < values_.size(); ++reg) values_[reg] = Polynomial::symbol(origins + reg);
    // nvcc may lay a block out before the one that defines its inputs, so a second pass settles those.
    for (int pass = 0; pass < 2; ++pass) {
      for (const Statement& statement : kernel.body) {
        if (const auto result = is_temporary(statement) ? result_of(statement) : std::nullopt)
          values_[statement.operands[0].index] = *result;
      }
    }
  }

  Polynomial value_of(const Operand& operand) const {
    if (operand.form == Operand::Form::reg) return values_[operand.index];
    const auto special = special_register(operand);
    if (!special) return Polynomial::constant(operand.value);
    if (*special >= block_index) return Polynomial::symbol(*special);
    const std::uint32_t axis = *special;
    return Polynomial::symbol(axis) - Polynomial::symbol(block_index + axis) *
                                          (widths_[axis] != 0 ? Polynomial::constant(widths_[axis])
                                                              : Polynomial::symbol(block_size + axis));
  }

  // Whether it is the only writer of its one result.
  bool is_temporary(const Statement& statement) const {
    return writes_register(statement) && statement.operands[0].form == Operand::Form::reg &&
           writers_[statement.operands[0].index] == 1;
  }

  std::optional<Polynomial> result_of(const Statement& statement) const {
    constexpr std::size_t most_terms = 48;
    constexpr std::size_t most_factors = 8;
    std::optional<Polynomial> result = compute(statement);
    const auto is_long = [](const auto& term) { return term.first.size() > most_factors; };
    if (result && (result->terms.size() > most_terms || std::ranges::any_of(result->terms, is_long)))
      result.reset();
    return result;
  }

 private:
  std::optional<Polynomial> compute(const Statement& statement) const {
    const Spelling& spelling = statement.spelling;
    const std::vector<Operand>& operands = statement.operands;
    const auto is_list = [](const Operand& operand) { return operand.form == Operand::Form::list; };
    if (!writes_register(statement) || !spelling.type().is_integer() ||
        spelling.which({"hi", "sat", "cc"}) >= 0 || std::ranges::any_of(operands, is_list))
      return std::nullopt;
    const auto is = [&](std::string_view name, std::size_t inputs) {
      return spelling.name() == name && operands.size() == inputs + 1;
    };
    const auto input = [&](std::size_t index) { return value_of(operands[index]); };
    if (is("mov", 1) || is("cvta", 1) || (is("cvt", 1) && spelling.type(1).is_integer())) return input(1);
    if (is("neg", 1)) return Polynomial{} - input(1);
    if (is("not", 1)) return Polynomial::constant(-1) - input(1);
    if (is("add", 2)) return input(1) + input(2);
    if (is("sub", 2)) return input(1) - input(2);
    if (is("mul", 2) || is("mul24", 2)) return input(1) * input(2);
    if (is("mad", 3) || is("mad24", 3)) return input(1) * input(2) + input(3);
    if (is("shl", 2) && operands[2].form == Operand::Form::integer)
      return input(1) * Polynomial::constant(std::int64_t{1} << (operands[2].value & 63));
    return std::nullopt;
  }

  std::array<std::uint32_t, 3> widths_;
  std::vector<int> writers_;
  std::vector<Polynomial> values_;
};

void find_global_indices(const Function& kernel, const Algebra& algebra, Indexing& indexing) {
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    bool is_global = true;
    bool is_compared = false;
    for (const Statement& statement : kernel.body) {
      const auto look_at = [&](const Polynomial& value) {
        is_compared |= is_named(statement, {"setp", "min", "max"}) && value.holds(thread_index + axis) &&
                       !value.holds(block_index + axis);
        for (const auto& [product, coefficient] : value.terms) {
          is_global &=
              std::ranges::count(product, block_index + axis) == 0 &&
              std::ranges::count(product, block_size + axis) <= std::ranges::count(product, grid_size + axis);
        }
      };
      if (const auto result = algebra.result_of(statement); !result) {
        for_each_input(statement, [&](const Operand& operand) { look_at(algebra.value_of(operand)); });
      } else if (!algebra.is_temporary(statement)) {
        look_at(*result);
      }
    }
    indexing.axes[axis].is_global |= is_global;
    indexing.axes[axis].is_compared |= is_compared;
  }
}

// Which origins reach each register.
class OriginFlow {
 public:
  explicit OriginFlow(const Function& kernel) : kernel_(kernel), of_registers_(kernel.registers.size()) {
    spread();
  }

  Origins of(const Operand& operand) const {
    Origins found;
    for_each_leaf(operand, [&](const Operand& leaf) {
      if (leaf.form == Operand::Form::reg) found |= of_registers_[leaf.index];
      if (const auto special = special_register(leaf)) found.set(*special);
    });
    return found;
  }

  // A loop counter is a register that is set to itself plus a step.
  void mark_loops(const Algebra& algebra, const std::array<std::uint32_t, 3>& known_block) {
    for (const Statement& statement : kernel_.body) {
      const auto result = algebra.is_temporary(statement) ? std::nullopt : algebra.result_of(statement);
      if (!result || statement.operands[0].form != Operand::Form::reg) continue;
      const std::uint32_t counter = statement.operands[0].index;
      const Polynomial step = *result - Polynomial::symbol(origins + counter);
      if (step.terms.empty() || step.holds(origins + counter)) continue;
      const Origins from = of(step);
      for (std::uint32_t axis = 0; axis < 3; ++axis) {
        const std::int64_t width = known_block[axis];
        const bool steps_by_width =
            width > 1 &&
            (from[kernel_argument] || static_cast<std::int64_t>(step.terms.begin()->second) % width == 0);
        if (is_multiple_of(step, grid_size + axis)) of_registers_[counter].set(grid_loop + axis);
        if (is_multiple_of(step, block_size + axis) || steps_by_width)
          of_registers_[counter].set(block_loop + axis);
      }
    }
    spread();
  }

 private:
  Origins of(const Polynomial& value) const {
    Origins found;
    for (const auto& [product, coefficient] : value.terms) {
      for (const std::uint32_t symbol : product)
        found |= symbol < origins ? Origins().set(symbol) : of_registers_[symbol - origins];
    }
    return found;
  }

  // Or of what the shape alone makes of it, such as a count of warps. A count of tiles shrinks as the size
  // grows.
  bool is_multiple_of(const Polynomial& step, std::uint32_t size) const {
    const Origins of_shape(0b111111 << block_size);
    return std::ranges::all_of(step.terms, [&](const auto& term) {
      return std::ranges::any_of(term.first, [&](std::uint32_t symbol) {
        const Origins from = of(Polynomial::symbol(symbol));
        return from[size] && (from & ~of_shape).none();
      });
    });
  }

  static bool takes_lane(const Statement& statement) {
    const std::string_view name = statement.spelling.name();
    const Operand& last = statement.operands.back();
    return last.form == Operand::Form::integer &&
           ((name == "and" && last.value == 31) || (name == "rem" && last.value == 32));
  }

  void spread() {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const Statement& statement : kernel_.body) {
        Origins found;
        for_each_input(statement, [&](const Operand& operand) { found |= of(operand); });
        if (statement.spelling.name() == "ld" && statement.spelling.space() == Space::param)
          found.set(kernel_argument);
        if (found[thread_index] && takes_lane(statement)) found = Origins().set(lane_index);
        for_each_result(statement, [&](std::uint32_t reg) {
          has_changed |= (found & ~of_registers_[reg]).any();
          of_registers_[reg] |= found;
        });
      }
    }
  }

  const Function& kernel_;
  std::vector<Origins> of_registers_;
};

struct GlobalAccess {
  Origins address;
  bool is_store;
  std::vector<int> place;  // empty where unknown
};

// Its file, line and column, and those of each call that it was inlined at.
std::vector<int> place_of(const Module& module, Position position) {
  std::vector<int> place;
  for (; position.line != 0;
       position = position.inlined_at >= 0 ? module.call_sites[position.inlined_at] : Position{})
    place.insert(place.end(), {position.file, position.line, position.column});
  return place;
}

std::vector<GlobalAccess> global_accesses(const Function& kernel, const OriginFlow& flow) {
  std::vector<GlobalAccess> accesses;
  for (const Statement& statement : kernel.body) {
    const Space space = statement.spelling.space();
    if (space != Space::global && space != Space::generic && !statement.spelling.has("global")) continue;
    for (const Operand& operand : statement.operands) {
      if (!operand.is_address) continue;
      accesses.push_back({flow.of(operand), is_named(statement, {"st", "atom", "red"}),
                          place_of(*kernel.module, statement.position)});
    }
  }
  return accesses;
}

// The compiler peels rounds off a loop. They keep their place in the source.
bool all_lie_in_loops(const std::vector<GlobalAccess>& accesses, std::uint32_t index, std::uint32_t loop) {
  std::set<std::vector<int>> in_loops;
  for (const GlobalAccess& access : accesses) {
    if (access.address[loop]) in_loops.insert(access.place);
  }
  return !in_loops.empty() && std::ranges::all_of(accesses, [&](const GlobalAccess& access) {
    return !access.address[index] || access.address[loop] ||
           (!access.place.empty() && in_loops.contains(access.place));
  });
}

// Such a test may lie in a branch that this data never takes.
bool tests_its_block(const Function& kernel, const OriginFlow& flow, std::uint32_t axis) {
  bool tests = false;
  for (const Statement& statement : kernel.body) {
    if (is_named(statement, {"bar", "barrier", "shfl", "vote", "match", "redux"}) ||
        statement.spelling.space() == Space::shared)
      return false;
    if (!is_named(statement, {"setp", "st", "atom", "red"})) continue;
    for_each_input(statement, [&](const Operand& operand) {
      const Origins from = flow.of(operand);
      tests |= !operand.is_address && (from[thread_index + axis] || from[block_size + axis]) &&
               (from & Origins(0b111 << block_index)).none();
    });
  }
  return tests;
}

// What the kernel calls, directly or not, and the kernel itself first.
std::vector<const Function*> call_tree(const Module& module, const Function& kernel, bool& prints) {
  std::vector<const Function*> functions{&kernel};
  for (std::size_t next = 0; next < functions.size(); ++next) {
    for (const Statement& statement : functions[next]->body) {
      for_each_input(statement, [&](const Operand& operand) {
        if (operand.form != Operand::Form::symbol || statement.spelling.name() != "call") return;
        prints |= operand.name == "vprintf";
        const auto callee = std::ranges::find(module.functions, operand.name, &Function::name);
        if (callee != module.functions.end() && std::ranges::count(functions, &*callee) == 0)
          functions.push_back(&*callee);
      });
    }
  }
  return functions;
}

Origins special_registers_in(const Function& function) {
  Origins found;
  for (const Statement& statement : function.body) {
    for_each_input(statement, [&](const Operand& operand) {
      if (const auto special = special_register(operand)) found.set(*special);
    });
  }
  return found;
}

}  // namespace

Indexing indexing_of(const Module& module, std::string_view name,
                     const std::array<std::uint32_t, 3>& known_block) {
  const auto kernel = std::ranges::find(module.functions, name, &Function::name);
  if (kernel == module.functions.end()) throw Error("the PTX in the capture lacks this kernel");
  Indexing indexing;
  Origins read;
  bool is_all_inline = true;
  for (const Function* function : call_tree(module, *kernel, indexing.prints)) {
    const Origins own = special_registers_in(*function);
    read |= own;
    is_all_inline &= function == &*kernel || own.none();
  }
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    indexing.axes[axis].reads_block_size = read[block_size + axis];
    indexing.axes[axis].reads_grid_size = read[grid_size + axis];
  }
  if (!is_all_inline) return indexing;

  const Algebra algebra(*kernel, {});
  find_global_indices(*kernel, algebra, indexing);
  if (known_block[0] != 0) find_global_indices(*kernel, Algebra(*kernel, known_block), indexing);

  OriginFlow flow(*kernel);
  flow.mark_loops(algebra, known_block);
  const std::vector<GlobalAccess> accesses = global_accesses(*kernel, flow);
  const Origins of_threads = Origins(0b111 << thread_index).set(lane_index);
  indexing.global_accesses = accesses.size();
  indexing.indexes_by_thread = std::ranges::any_of(
      accesses, [&](const GlobalAccess& access) { return (access.address & of_threads).any(); });
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    indexing.axes[axis].tests_its_block =
        !indexing.axes[axis].is_global && tests_its_block(*kernel, flow, axis);
    std::vector<GlobalAccess> others = accesses;
    indexing.axes[axis].writes_by_block = std::erase_if(others, [&](const GlobalAccess& access) {
                                            return access.is_store && access.address[block_index + axis] &&
                                                   !access.address[grid_loop + axis] &&
                                                   (access.address & of_threads).none();
                                          }) != 0;
    indexing.axes[axis].loops_over_grid = all_lie_in_loops(others, block_index + axis, grid_loop + axis);
    indexing.axes[axis].loops_over_block = all_lie_in_loops(others, thread_index + axis, block_loop + axis);
  }
  return indexing;
}

}  // namespace warpfit::ptx
