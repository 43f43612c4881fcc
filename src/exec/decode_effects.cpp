#include "exec/decode_effects.hpp"

#include <map>

#include "exec/arithmetic.hpp"
#include "exec/mbarrier.hpp"
#include "exec/program.hpp"

namespace warpfit::exec {
namespace {

template <class Choice>
Action choose(Op& op, Action action, Choice first, int offset = 0) {
  op.mode.choice = static_cast<std::uint8_t>(static_cast<int>(first) + offset);
  return offset < 0 ? Action::unsupported : action;
}

Order order_of(const ptx::Spelling& spelling, bool is_atomic) {
  Order order;
  order.acquires = spelling.which({"acquire", "acq_rel"}) >= 0;
  order.releases = spelling.which({"release", "acq_rel"}) >= 0;
  order.scope = spelling.has("cta") ? Scope::block : spelling.has("cluster") ? Scope::cluster : Scope::device;
  order.strength = is_atomic || order.acquires || order.releases || spelling.has("relaxed")
                       ? Strength::relaxed
                   : spelling.has("volatile") ? Strength::is_volatile
                                              : Strength::weak;
  order.is_read_only = spelling.has("nc");
  order.skips_l1 = order.strength != Strength::weak || spelling.which({"cg", "cv"}) >= 0;
  return order;
}

Action decode_barrier(Op& op, const ptx::Spelling& spelling) {
  if (spelling.has("warp")) return choose(op, Action::exchange, Collective::sync);
  if (spelling.has("cluster") && has_only(spelling, "cluster arrive wait release relaxed acquire aligned")) {
    op.order.releases = spelling.has("arrive") && !spelling.has("relaxed");
    return choose(op, Action::cluster_barrier, BarrierForm::sync, spelling.which({"wait", "arrive"}));
  }
  if (op.in.empty() || !has_only(spelling, "cta sync arrive red popc and or aligned"))
    return Action::unsupported;
  op.mode.variant = spelling.name() == "bar" || spelling.has("aligned") ? 1 : 0;
  return choose(op, Action::barrier, BarrierForm::sync,
                spelling.which({"sync", "arrive", "popc", "and", "or"}));
}

Action decode_collective(Op& op, const ptx::Spelling& spelling) {
  const std::string_view name = spelling.name();
  const auto among = [&](Collective first, std::initializer_list<std::string_view> names) {
    return choose(op, Action::exchange, first, spelling.which(names));
  };
  if (!spelling.has("sync") || op.out.empty() || op.mode.type.is_float()) return Action::unsupported;
  if (name == "elect") return among(Collective::elect, {"sync"});
  if (op.in.size() != (name == "shfl" ? 4U : 2U)) return Action::unsupported;
  if (name == "shfl") return among(Collective::up, {"up", "down", "bfly", "idx"});
  if (name == "vote") return among(Collective::all, {"all", "any", "uni", "ballot"});
  if (name == "match") return among(Collective::match_any, {"any", "all"});
  return among(Collective::add, {"add", "min", "max", "and", "or", "xor"});
}

Action decode_group(const Op& op, const ptx::Spelling& spelling) {
  if (spelling.has("commit_group")) return Action::commit_group;
  return spelling.has("wait_group") && op.in.size() == 1 ? Action::await_group : Action::unsupported;
}

Action decode_bulk_copy(Op& op, const ptx::Spelling& spelling) {
  if (spelling.has("prefetch")) return Action::nothing;
  if (spelling.which({"commit_group", "wait_group"}) >= 0) {
    op.agent = spelling.has("read") ? Agent::bulk_read : Agent::bulk_write;
    return decode_group(op, spelling);
  }
  if (!has_only(spelling,
                "reduce async bulk tensor 1d 2d 3d 4d 5d tile shared::cta shared::cluster global bulk_group "
                "mbarrier::complete_tx::bytes multicast::cluster L2::cache_hint noftz add min max and or xor "
                "inc dec"))
    return Action::unsupported;
  const int rank = 1 + spelling.which({"1d", "2d", "3d", "4d", "5d"});
  const bool is_multicast = spelling.has("multicast::cluster");
  if (op.in.size() != (rank == 0 ? 3U : 2U + rank) + (is_multicast ? 1 : 0)) return Action::unsupported;
  op.bytes = 16;
  op.space = spelling.space();
  const bool stores = op.space == ptx::Space::global;
  if (stores) op.agent = Agent::bulk_write;
  op.mode.variant =
      rank | (is_multicast ? multicasts : 0) | (stores || !spelling.has("global") ? reads_shared : 0);
  if (!spelling.has("reduce")) return Action::bulk_copy;
  op.mode.variant |= reduces;
  op.order.strength = Strength::relaxed;
  if (rank == 0 && op.mode.type.bytes() < 2) return Action::unsupported;
  return choose(op, Action::bulk_copy, Atomic::add,
                spelling.which({"add", "min", "max", "and", "or", "xor", "inc", "dec"}));
}

Action decode_copy(Op& op, const ptx::Spelling& spelling) {
  if (spelling.text == "cp.async.commit_group") return Action::commit_copies;
  if (spelling.text == "cp.async.wait_group" || spelling.text == "cp.async.wait_all")
    return Action::await_copies;
  // The arrival that this promises comes at once, and so do the copies.
  if (spelling.has("mbarrier") && spelling.has("arrive") && !spelling.has("noinc")) {
    op.in.clear();
    return Action::await_copies;
  }
  if (spelling.has("bulk")) return decode_bulk_copy(op, spelling);
  if (op.in.size() < 3 || op.in.size() > 4 ||
      !has_only(spelling, "async ca cg shared shared::cta global L2::64B L2::128B L2::256B L2::cache_hint"))
    return Action::unsupported;
  op.bytes = static_cast<std::uint32_t>(op.source->in[2].bits);
  return op.bytes == 4 || op.bytes == 8 || op.bytes == 16 ? Action::start_copy : Action::unsupported;
}

}  // namespace

Action decode_access(Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  const ptx::Role role = op.source->role;
  if (!has_only(spelling,
                "global shared shared::cta shared::cluster local const param param::entry param::func v2 v4 "
                "v8 weak volatile "
                "relaxed acquire release acq_rel cta cluster gpu sys mmio nc ca cg cs lu cv wb wt noftz "
                "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate "
                "L2::64B L2::128B L2::256B L2::cache_hint async mbarrier::complete_tx::bytes add min max and "
                "or xor inc dec exch cas"))
    return Action::unsupported;
  const std::size_t elements = std::size_t{1} << (1 + spelling.which({"v2", "v4", "v8"}));
  op.space = spelling.space();
  op.order = order_of(spelling, role == ptx::Role::atomic);
  op.bytes = static_cast<std::uint32_t>(elements * op.mode.type.bytes());
  if (op.bytes == 0 || op.bytes > 32 || op.mode.type.bytes() > 8) return Action::unsupported;
  if (role == ptx::Role::load)
    return op.in.size() == 1 && op.out.size() == elements ? Action::load : Action::unsupported;
  if (role == ptx::Role::store) return op.in.size() == 1 + elements ? Action::store : Action::unsupported;
  if (op.in.size() != 1 + elements * (spelling.has("cas") ? 2 : 1)) return Action::unsupported;
  return choose(op, Action::atomic, Atomic::add,
                spelling.which({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"}));
}

Action decode_effect(Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  const std::string_view name = spelling.name();
  if (name == "bar" || name == "barrier") return decode_barrier(op, spelling);
  if (name == "shfl" || name == "vote" || name == "match" || name == "redux" || name == "elect")
    return decode_collective(op, spelling);
  if (name == "converge") {
    op.mode.variant = 1;
    return choose(op, Action::exchange, spelling.has("sync") ? Collective::sync : Collective::converge);
  }
  if (name == "wgmma") {
    op.agent = Agent::warpgroup;
    // The executor's registers need no fence.
    return spelling.has("fence") ? Action::nothing : decode_group(op, spelling);
  }
  if (name == "mbarrier") return decode_mbarrier(op);
  if (name == "cp") return decode_copy(op, spelling);
  if (name == "activemask") return Action::active_mask;
  if (name == "trap" || name == "brkpt") return Action::trap;
  if (name == "fence" && spelling.which({"async", "async::generic"}) >= 0) return Action::proxy_fence;
  if (name == "fence" && spelling.which({"proxy", "mbarrier_init"}) >= 0) return Action::nothing;
  if (name == "membar" || name == "fence") {
    op.order = order_of(spelling, true);
    if (!op.order.acquires && !op.order.releases) op.order.acquires = op.order.releases = true;
    return has_only(spelling,
                    "cta cluster gl gpu sys sc acq_rel acquire release sync_restrict::shared::cta "
                    "sync_restrict::shared::cluster")
               ? Action::fence
               : Action::unsupported;
  }
  if (name == "nanosleep") return Action::sleep;
  if (spelling.text == "griddepcontrol.wait") return Action::await_grid;
  const bool is_hint =
      name == "prefetch" || name == "pmevent" || name == "griddepcontrol" || name == "setmaxnreg";
  return is_hint ? Action::nothing : Action::unsupported;
}

Action decode_special(Op& op) {
  using enum Special;
  // Never destroyed, since the destructor of a static object may launch a kernel.
  static const auto& specials =
      *new std::map<std::string_view, Special>{{"%tid", thread},
                                               {"%ntid", block_size},
                                               {"%ctaid", block},
                                               {"%nctaid", grid_size},
                                               {"%clusterid", cluster},
                                               {"%nclusterid", cluster_count},
                                               {"%cluster_ctaid", block_in_cluster},
                                               {"%cluster_nctaid", cluster_size},
                                               {"%cluster_ctarank", cluster_rank},
                                               {"%cluster_nctarank", cluster_blocks},
                                               {"%is_explicit_cluster", is_cluster_explicit},
                                               {"%laneid", lane},
                                               {"%warpid", warp},
                                               {"%nwarpid", warp_count},
                                               {"%smid", sm},
                                               {"%nsmid", sm_count},
                                               {"%lanemask_eq", lanes_equal},
                                               {"%lanemask_lt", lanes_below},
                                               {"%lanemask_le", lanes_up_to},
                                               {"%lanemask_gt", lanes_above},
                                               {"%lanemask_ge", lanes_from},
                                               {"%clock", clock},
                                               {"%clock64", clock},
                                               {"%clock_hi", clock_high},
                                               {"%globaltimer", clock},
                                               {"%globaltimer_lo", clock},
                                               {"%globaltimer_hi", clock_high},
                                               {"%dynamic_smem_size", dynamic_shared},
                                               {"%total_smem_size", total_shared},
                                               {"%envreg1", grid_workspace_high},
                                               {"%envreg2", grid_workspace_low}};
  const ptx::Spelling& spelling = op.source->spelling;
  const auto found = specials.find(spelling.name());
  op.mode.variant = std::max(0, spelling.which({"x", "y", "z"}));
  return found == specials.end() || !has_only(spelling, "x y z") ? Action::unsupported
                                                                 : choose(op, Action::special, found->second);
}

Action decode_mapping(Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  const std::string_view name = spelling.name();
  if (op.out.size() != 1 || op.in.size() != (name == "mapa" ? 2U : 1U)) return Action::unsupported;
  if (name == "mapa") return choose(op, Action::map_shared, Mapping::to_rank);
  if (name == "getctarank") return choose(op, Action::map_shared, Mapping::rank_of);
  if (name == "isspacep" && spelling.which({"shared", "shared::cta"}) >= 0)
    return choose(op, Action::map_shared, Mapping::is_own);
  return Action::unsupported;
}

Action decode_builtin(Op& op) {
  const std::string_view name = op.source->spelling.text;
  if (name == "vprintf" && op.in.size() == 2) return choose(op, Action::builtin, Builtin::print);
  if (name == "__assertfail" && op.in.size() == 5) return choose(op, Action::builtin, Builtin::assertion);
  if (name == "malloc" && op.in.size() == 1) return choose(op, Action::builtin, Builtin::allocate);
  if (name == "free" && op.in.size() == 1) return choose(op, Action::builtin, Builtin::release);
  if (name == "cudaStreamCreate" && op.in.empty()) return choose(op, Action::builtin, Builtin::new_stream);
  if (name == "cudaGetParameterBuffer" && op.in.size() == 8)
    return choose(op, Action::builtin, Builtin::prepare_launch);
  if (name == "cudaLaunchDevice" && op.in.size() == 2) return choose(op, Action::builtin, Builtin::launch);
  return Action::unsupported;
}

}  // namespace warpfit::exec
