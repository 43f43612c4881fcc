#include <algorithm>
#include <utility>

#include "ptx/addresses.hpp"
#include "ptx/passes.hpp"

namespace warpfit::ptx {
namespace {

// The instructions from a label to the last branch back to it.
struct Loop {
  std::uint32_t first = 1;
  std::uint32_t last = 0;

  bool contains(std::uint32_t index) const { return first <= index && index <= last; }
};

class Slicer {
 public:
  explicit Slicer(Routine& routine) : code_(routine.code), writers_(routine.registers), loops_(code_.size()) {
    std::map<std::uint32_t, std::uint32_t> ends;
    for (std::uint32_t index = 0; index < code_.size(); ++index) {
      for (const Value& value : code_[index].out) writers_[value.index].push_back(index);
      if (code_[index].role == Role::branch && code_[index].target <= index)
        ends[code_[index].target] = index;
    }
    // Inner loops start later, and so paint over the outer ones.
    for (const auto& [first, last] : ends) std::fill(&loops_[first], &loops_[last] + 1, Loop{first, last});
  }

  void mark_steering() {
    for (std::uint32_t index = 0; index < code_.size(); ++index) {
      if (code_[index].role != Role::branch || !in_loop(index)) continue;
      walk_back(code_[index].in, [&](std::uint32_t writer) {
        return in_loop(writer) && !std::exchange(code_[writer].steers, true);
      });
      if (!ends_loop(index)) continue;
      walk_back(code_[index].in, [&](std::uint32_t writer) {
        return loops_[index].contains(writer) && !std::exchange(code_[writer].polls, true);
      });
    }
  }

  void mark_indices() {
    for (std::uint32_t index = 0; index < code_.size(); ++index) {
      if (code_[index].polls && is_ordering(code_[index])) mark_steps(index);
    }
    std::vector<bool> seen(code_.size());
    for (const Instruction& access : code_) {
      const bool is_access =
          access.role == Role::load || access.role == Role::store || access.role == Role::atomic;
      if (!is_access || access.in.empty() || access.in[0].words != 2) continue;
      walk_back({access.in[0]}, [&](std::uint32_t writer) {
        if (seen[writer]) return false;
        seen[writer] = true;
        return follow_address(code_[writer]);
      });
    }
  }

  // Unoptimised code works out tile[y][x] as (tile + y * row) + x * element.
  void mark_columns(const std::vector<Object>& shared) {
    for (const Instruction& access : code_) {
      if (access.role != Role::load && access.role != Role::store && access.role != Role::atomic) continue;
      Instruction* const column = access.in.empty() ? nullptr : writer_of(access.in[0], "add");
      const Instruction* const row = column == nullptr ? nullptr : writer_of(column->in[0], "add");
      if (row == nullptr || column->out[0].words != 2) continue;
      Value start = row->in[0];
      for (int steps = 0; start.is_register() && steps < 8; ++steps) {
        const Instruction* source = writer_of(start, "add");
        if (source == nullptr) source = writer_of(start, "cvta");
        if (source != nullptr) start = source->in[0];
      }
      const std::uint32_t array =
          start.is_register() ? 0 : static_cast<std::uint32_t>(start.bits) >> shared_array_bits;
      if (array < shared.size() &&
          static_cast<std::uint32_t>(start.bits) == shared_start(array) + shared[array].window &&
          shared[array].source.row_bytes != 0 && scale_of(row->in[1]) == shared[array].source.row_bytes)
        column->rows_of = array;
    }
  }

  // A wrong guess only costs the loop another round.
  void mark_swap_seeds() {
    std::vector<bool> seen(code_.size());
    for (std::uint32_t index = 0; index < code_.size(); ++index) {
      const Instruction& swap = code_[index];
      if (swap.role != Role::atomic || swap.in.size() != 3 || !swap.spelling.has("cas") || !swap.steers)
        continue;
      walk_back({swap.in[1]}, [&](std::uint32_t writer) {
        Instruction& source = code_[writer];
        source.seeds_swap = source.role == Role::load;
        return (source.role == Role::move || source.role == Role::compute) && !seen[writer] &&
               (seen[writer] = true);
      });
    }
  }

  void mark_lengths() {
    std::vector<bool> seen(code_.size());
    for (const Instruction& test : code_) {
      if (!is_ordering(test)) continue;
      walk_back(test.in, [&](std::uint32_t writer) {
        Instruction& source = code_[writer];
        if (seen[writer] || source.spelling.type().is_float()) return false;
        seen[writer] = true;
        source.is_length =
            source.role == Role::load && source.spelling.space() == Space::global && !in_loop(writer);
        return source.role == Role::move || source.role == Role::compute;
      });
    }
  }

 private:
  static bool is_ordering(const Instruction& instruction) {
    const Spelling& spelling = instruction.spelling;
    return spelling.name() == "setp" && spelling.type().is_integer() &&
           spelling.which({"lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"}) >= 0;
  }

  // The value's only writer, if it has this name.
  Instruction* writer_of(const Value& value, std::string_view name) {
    if (!value.is_register() || writers_[value.index].size() != 1) return nullptr;
    Instruction& writer = code_[writers_[value.index][0]];
    return writer.spelling.name() == name && writer.in.size() == (name == "cvta" ? 1U : 2U) ? &writer
                                                                                            : nullptr;
  }

  // The constant that the value was multiplied by, or 0.
  std::uint64_t scale_of(const Value& value) {
    if (const Instruction* shift = writer_of(value, "shl")) return std::uint64_t{1} << shift->in[1].bits % 64;
    const Instruction* const product = writer_of(value, "mul");
    return product != nullptr ? product->in[1].bits : 0;
  }

  bool in_loop(std::uint32_t index) const { return loops_[index].contains(index); }

  bool ends_loop(std::uint32_t branch) const {
    const auto leaves = [&](std::uint32_t index) {
      const Instruction& jump = code_[index];
      return jump.role == Role::branch && (jump.target <= index || !loops_[branch].contains(jump.target));
    };
    // Copies for the next round, or for after the loop, may stand before the jump.
    std::uint32_t next = branch + 1;
    while (code_[next].role == Role::move) ++next;
    return leaves(branch) || (code_[next].in.empty() && leaves(next));
  }

  // Visits the writers of these values, and of the inputs of each writer that `follow` accepts.
  template <class Follow>
  void walk_back(const Values& start, const Follow& follow) {
    std::vector<Value> open(start.begin(), start.end());
    while (!open.empty()) {
      const Value value = open.back();
      open.pop_back();
      if (!value.is_register()) continue;
      for (const std::uint32_t writer : writers_[value.index]) {
        if (follow(writer)) open.insert(open.end(), code_[writer].in.begin(), code_[writer].in.end());
      }
    }
  }

  static bool is_index_arithmetic(const Instruction& instruction, int bits) {
    const Spelling& spelling = instruction.spelling;
    const std::string_view name = spelling.name();
    return instruction.role == Role::compute && spelling.type().is_integer() &&
           spelling.type().bits == bits && !spelling.has("cc") && !spelling.has("sat") &&
           (name == "add" || name == "shl" || ((name == "mul" || name == "mad") && spelling.has("lo")));
  }

  static WrapCheck check_for(Type type) {
    return type.is_signed() ? WrapCheck::as_signed : WrapCheck::as_unsigned;
  }

  void mark_arithmetic(const Values& results, WrapCheck check) {
    walk_back(results, [&](std::uint32_t writer) {
      Instruction& instruction = code_[writer];
      if (instruction.wrap_check != WrapCheck::none) return false;
      if (instruction.role != Role::move && !is_index_arithmetic(instruction, 32)) return false;
      instruction.wrap_check = check;
      return true;
    });
  }

  // Goes up 64-bit arithmetic to where a 32-bit index is widened.
  bool follow_address(const Instruction& instruction) {
    const Spelling& spelling = instruction.spelling;
    if (instruction.out[0].words != 2) return false;
    if (spelling.name() == "wmma") return !spelling.has("mma");
    if (spelling.text == "cvt.s64.s32" || spelling.text == "cvt.u64.u32") {
      mark_arithmetic(instruction.in, check_for(spelling.type(1)));
    } else if (spelling.has("wide") && instruction.in.size() >= 2) {
      mark_arithmetic({instruction.in[0], instruction.in[1]}, check_for(spelling.type()));
      return true;
    }
    return instruction.role == Role::move || is_index_arithmetic(instruction, 64);
  }

  // The additions that reach this value through copies alone.
  std::vector<std::uint32_t> sums_behind(const Values& values) {
    std::vector<std::uint32_t> seen;
    std::vector<std::uint32_t> sums;
    walk_back(values, [&](std::uint32_t writer) {
      if (std::ranges::count(seen, writer) != 0) return false;
      seen.push_back(writer);
      if (code_[writer].spelling.name() == "add" && is_index_arithmetic(code_[writer], 32))
        sums.push_back(writer);
      return code_[writer].role == Role::move;
    });
    return sums;
  }

  // A step adds to itself, and the loop ends when it passes a bound.
  void mark_steps(std::uint32_t comparison) {
    const Spelling& spelling = code_[comparison].spelling;
    for (const std::uint32_t sum : sums_behind(code_[comparison].in)) {
      if (!in_loop(sum) || std::ranges::count(sums_behind(code_[sum].in), sum) == 0) continue;
      Instruction& step = code_[sum];
      step.is_step = true;
      // The executor takes the second input for the stride.
      if (std::ranges::count(sums_behind({step.in[0]}), sum) == 0) std::swap(step.in[0], step.in[1]);
      mark_arithmetic(step.out, check_for(spelling.type()));
    }
  }

  std::vector<Instruction>& code_;
  std::vector<std::vector<std::uint32_t>> writers_;  // by register
  std::vector<Loop> loops_;                          // the innermost around each instruction
};

}  // namespace

void mark_slices(Routine& routine, const std::vector<Object>& shared) {
  Slicer slicer(routine);
  slicer.mark_steering();
  slicer.mark_indices();
  slicer.mark_columns(shared);
  slicer.mark_swap_seeds();
  slicer.mark_lengths();
}

}  // namespace warpfit::ptx
