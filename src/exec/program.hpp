#pragma once

#include <unordered_map>

#include "exec/op.hpp"

namespace warpfit::exec {

// The `choice` of each kind of op that does more than compute.
enum class Special : std::uint8_t {
  thread,
  block_size,
  block,
  grid_size,
  cluster,
  cluster_count,
  block_in_cluster,
  cluster_size,  // for these, the variant is the axis
  cluster_rank,
  cluster_blocks,
  is_cluster_explicit,
  lane,
  warp,
  warp_count,
  sm,
  sm_count,
  lanes_equal,
  lanes_below,
  lanes_up_to,
  lanes_above,
  lanes_from,
  clock,
  clock_high,
  dynamic_shared,
  total_shared,
  grid_workspace_high,
  grid_workspace_low,
};
enum class Atomic : std::uint8_t {
  add,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  increment,
  decrement,
  exchange,
  compare_and_swap,
  mbarrier,
};
enum class BarrierForm : std::uint8_t { sync, arrive, count, all, any };  // the variant says if it is aligned
// The `variant` of a bulk copy. Its `space` is that of its destination.
enum BulkForm : std::uint8_t { tensor_rank = 7, multicasts = 8, reads_shared = 16, reduces = 32 };
enum class Mapping : std::uint8_t { to_rank, rank_of, is_own };
enum class Collective : std::uint8_t {
  up,
  down,
  butterfly,
  index,  // the shuffles
  sync,
  converge,  // this and the one before have variant 1 for a matrix instruction
  all,
  any,
  uniform,
  ballot,
  match_any,
  match_all,
  add,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  elect,
};
enum class Builtin : std::uint8_t { print, assertion, allocate, release, new_stream, prepare_launch, launch };

template <class Choice>
Choice choice_of(const Op& op) {
  return static_cast<Choice>(op.mode.choice);
}

// Of a barrier: whether its second input says how many threads it is for.
inline bool counts_threads(const Op& op) {
  return op.in.size() > (choice_of<BarrierForm>(op) >= BarrierForm::count ? 2U : 1U);
}

// Its results follow from its inputs alone. A carry is no register, so it hides both.
inline bool only_computes(const Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  return op.action <= Action::divide && !spelling.has("cc") && spelling.name() != "addc" &&
         spelling.name() != "subc" && spelling.name() != "madc";
}

inline bool falls_through(const Op& op) {
  return op.action == Action::branch ? !op.in.empty() : op.action < Action::leave;
}

// A kernel, decoded once for all its launches. It is not to be moved: its ops point into it.
struct Program {
  explicit Program(ptx::Kernel prepared);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  std::uint32_t index_of(const Op& op) const { return static_cast<std::uint32_t>(&op - ops.data()); }

  ptx::Kernel kernel;
  std::vector<Op> ops;                // of all routines, the kernel's first
  std::vector<std::uint32_t> starts;  // of each routine
  std::unordered_map<std::uint64_t, std::uint32_t> routine_at;
  std::vector<Row> constants;
  std::vector<Affine> constant_forms;
  std::uint32_t steering_loads = 0;  // the `target` of each is its number
  bool has_barrier = false;
  bool has_counted_barrier = false;
  bool has_release = false;  // a fence, or an access that releases
  bool has_strong_access = false;
  bool has_copy = false;
  bool has_agent = false;
  bool has_tensor_map = false;
  bool reaches_peers = false;  // the shared memory of other blocks
  bool has_heap_call = false;  // or one of the device runtime
  bool has_launch = false;
  // How many plain instructions one of its own costs the CPU, roughly. Budgets count in those.
  std::uint64_t effort = 1;
  bool signals_host = false;  // by a volatile access, or one of the system's scope
};

}  // namespace warpfit::exec
