#include "exec/block.hpp"

// Calls that were not inlined. Each routine has its own registers at each depth.
namespace warpfit::exec {

std::uint32_t Block::first_row_of(Warp& warp, std::uint32_t depth, std::uint32_t routine) {
  if (depth == 0) return 0;
  const auto [known, is_new] =
      warp.levels[depth].first_rows.try_emplace(routine, static_cast<std::uint32_t>(warp.forms.size()));
  if (is_new) {
    warp.forms.resize(warp.forms.size() + program().kernel.routines[routine].registers);
    warp.rows.resize(warp.forms.size());
    warp.frame.registers = warp.registers_from(warp.first_row);
  }
  return known->second;
}

void Block::pass(Warp& warp, const Operands& from, std::size_t skipped, const Operands& to,
                 std::uint32_t first_row) {
  Frame other = warp.frame;
  other.registers = warp.registers_from(first_row);
  for (std::size_t index = 0; index < to.size(); ++index) {
    const Operand& source = from[index + skipped];
    if (is_watched_) tell(&Observer::on_pass, warp, source, first_row + to[index].row);
    for (const int lane : Lanes{other.lanes}) other.set(to[index], lane, warp.frame.get(source, lane));
  }
}

void Block::call(Warp& warp, const Op& op) {
  constexpr std::uint32_t deepest_call = 4096;
  const std::uint32_t depth = warp.depth + 1;
  if (depth > deepest_call) stop(Stop::Reason::stack_overflow, warp, op);
  if (warp.levels.size() <= depth) warp.levels.resize(depth + 1);
  for (Mask left = warp.frame.lanes; left != 0; left &= ~warp.frame.lanes) {
    const std::uint64_t address = warp.frame.get(op.in[0], first_lane(left));
    warp.frame.select(left &
                      lanes_where([&](int lane) { return warp.frame.get(op.in[0], lane) == address; }));
    const auto found = program().routine_at.find(address);
    if (found == program().routine_at.end()) stop(Stop::Reason::wild_call, warp, op);
    const std::uint32_t routine = found->second;
    const Op& entry = program().ops[program().starts[routine]];
    if (entry.source->role != ptx::Role::enter || entry.out.size() + 1 != op.in.size())
      stop(Stop::Reason::wild_call, warp, op);
    for (const int lane : Lanes{warp.frame.lanes}) {
      const std::uint32_t start =
          warp.levels[depth - 1].frame_start[lane] + program().kernel.routines[op.routine].frame_bytes;
      const std::uint32_t end = start + program().kernel.routines[routine].frame_bytes;
      const std::uint32_t native =
          warp.levels[depth - 1].native_stack[lane] + program().kernel.routines[routine].native_frame_bytes;
      if (native > job_.stack_limit) stop(Stop::Reason::stack_limit, warp, op);
      if (end >= ptx::stack_bytes) stop(Stop::Reason::stack_overflow, warp, op);
      if (warp.stack.size() < end / 4) warp.stack.resize(end / 4), warp.stack_written.resize(end / 4);
      warp.levels[depth].native_stack[lane] = native;
      warp.levels[depth].frame_start[lane] = start;
      warp.levels[depth].call[lane] = program().index_of(op);
    }
    pass(warp, op.in, 1, entry.out, first_row_of(warp, depth, routine));
    warp.groups.push_back({program().index_of(entry) + 1, depth, warp.frame.lanes});
  }
}

void Block::leave(Warp& warp, const Op& op) {
  ++warp.returns;
  const PerLane<std::uint32_t> calls = warp.levels[warp.depth].call;
  for (Mask left = warp.frame.lanes; left != 0; left &= ~warp.frame.lanes) {
    const std::uint32_t pc = calls[first_lane(left)];
    warp.frame.select(left & lanes_where([&](int lane) { return calls[lane] == pc; }));
    const Op& caller = program().ops[pc];
    if (caller.out.size() > op.in.size()) stop(Stop::Reason::wild_call, warp, caller);
    pass(warp, op.in, 0, caller.out, first_row_of(warp, warp.depth - 1, caller.routine));
    warp.groups.push_back({pc + 1, warp.depth - 1, warp.frame.lanes});
  }
}

}  // namespace warpfit::exec
