#include "analysis/checks/values.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/checks/names.hpp"
#include "ptx/reserved.hpp"

namespace warpfit::checks {
namespace {

using exec::Action;
using exec::Lanes;
using exec::Mask;
using exec::Op;
using exec::Operand;
using exec::Warp;

constexpr const char* use_wider_index =
    "compute the index in size_t, and cast before multiplying: size_t(blockIdx.x) * blockDim.x";

// A wrapped number that is masked, divided or compared was meant to wrap, or no longer is an index.
bool keeps_index(const Op& op) {
  const std::string_view name = op.source->spelling.name();
  return op.mode.type.kind != ptx::Kind::ieee &&
         (name == "mov" || name == "cvt" || name == "cvta" || name == "add" || name == "mul" ||
          name == "mad" || name == "shl");
}

bool is_named(const Op& op, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, op.source->spelling.name()) != 0;
}

// Bits are only moved, as they are when a struct is copied in pieces.
bool moves_bits(const Op& op) {
  return is_named(op, {"mov", "selp", "prmt", "and", "or", "shl", "shr", "bfi", "bfe"}) ||
         (is_named(op, {"cvt"}) && op.mode.type.is_integer() && op.mode.source.is_integer());
}

}  // namespace

Values::Values(exec::Block& block, Findings& findings, Writers& writers)
    : block_(block),
      findings_(findings),
      writers_(writers),
      warps_(block.warps().size()),
      shared_(block.shared_bytes()) {
  block.follow_floats();
}

void Values::on_block_start() {
  reasons_.assign(unknown + 1, {});
  reasons_[unknown].kind = Reason::Kind::unknown;
  is_steered_ = false;
  last_reasons_.clear();
  derived_.clear();
  stored_nans_.clear();
  for (WarpTaints& warp : warps_) warp.clear();
  std::ranges::fill(shared_, never_written);
  for (const ptx::Object& array : block_.program().kernel.shared) {
    if (array.source.name == ptx::reserved_shared().source.name)
      std::fill_n(&shared_[array.offset], array.bytes, 0);
  }
}

Taint Values::taint_for(const Reason& reason) {
  // After that many, the threads of one instruction share a reason, and the one named may be a neighbour.
  constexpr std::size_t exact_reasons = 32768;
  block_.watch();
  const auto [last, is_new] = last_reasons_.try_emplace({reason.op, reason.leeway});
  if (reasons_.size() > (is_new ? UINT16_MAX : exact_reasons))
    return is_new ? last->second = UINT16_MAX : last->second;
  reasons_.push_back(reason);
  return last->second = static_cast<Taint>(reasons_.size() - 1);
}

Mask Values::tainted_lanes(const Warp& warp, const Operand& operand) const {
  return operand.is_register() ? warps_[warp.index].lanes(warp.first_row + operand.row) & warp.frame.lanes
                               : 0;
}

Taint Values::taint_of(const Warp& warp, const Operand& operand, int lane) const {
  return operand.is_register() ? warps_[warp.index].at(warp.first_row + operand.row, lane) : 0;
}

void Values::report(Taint taint, const Op& user, Use how) {
  if (taint == unknown) {
    if (how != Use::leaves && !std::exchange(is_steered_, true)) findings_.doubt(block_.number());
    return;
  }
  const Reason& reason = reasons_[taint];
  const auto add = [&](FindingId id, const std::function<Message()>& word) {
    findings_.add(block_,
                  {id, *reason.op, reason.thread / exec::lane_count,
                   exec::lane_bit(static_cast<int>(reason.thread % exec::lane_count)), &user},
                  word);
  };
  const char* const role = how == Use::decides     ? "the value decides a branch here"
                           : how == Use::addresses ? "the value is used as an index here"
                                                   : "the value is stored or printed here";
  if (reason.kind == Reason::Kind::not_finite || (is_mild(taint) && how != Use::addresses)) return;
  if (reason.kind == Reason::Kind::off_row) {
    add(FindingId::out_of_bounds, [&] {
      const ptx::SourceName& array = block_.program().kernel.shared[reason.op->source->rows_of].source;
      return Message{"index",
                     fmt::format("column {} of `{}`, whose rows have {}",
                                 static_cast<std::int64_t>(reason.detail) / array.element_bytes, array.name,
                                 array.row_bytes / array.element_bytes),
                     "keep the last index within the row; this one lands in another row", role, array.name};
    });
  } else if (reason.kind == Reason::Kind::divided_by_zero) {
    findings_.explain(FindingId::out_of_bounds, user);
    add(FindingId::division_by_zero, [&] {
      return Message{"divide", "an integer by zero, which gives an unspecified value",
                     "test the divisor first", role};
    });
  } else if (reason.kind == Reason::Kind::wrapped) {
    findings_.explain(FindingId::out_of_bounds, user);
    add(FindingId::index_overflow, [&] {
      return Message{"compute", "an index that does not fit in 32 bits", use_wider_index, role};
    });
  } else if (reason.kind == Reason::Kind::absent) {
    add(FindingId::absent_lane, [&] {
      return Message{
          "use",
          fmt::format("a value shuffled from a lane that does not take part, such as lane {}", reason.detail),
          "keep all 32 lanes in the shuffle, the spare ones with a neutral value, or ignore what comes from "
          "beyond the last",
          role};
    });
  } else {
    add(FindingId::uninitialized_read, [&] { return word_unwritten(reason, role); });
  }
}

Message Values::word_unwritten(const Reason& reason, const char* role) const {
  const exec::Region& region = reason.region;
  const ArrayName name = name_of(block_.job(), region, reason.detail);
  const auto [space, fix] =
      region.space == ptx::Space::local
          ? std::pair("local", "give it a value where it is declared: `= {}` makes it zero")
      : region.space == ptx::Space::shared
          ? std::pair(
                "shared",
                "write every element that is read, the spare ones with a neutral value, before the barrier")
      : region.allocation->is_on_host()
          ? std::pair("managed", "fill it first; cudaMallocManaged does not clear it")
          : std::pair("global",
                      "fill it first, with cudaMemcpy, cudaMemset or a kernel, and give the size in bytes");
  return {
      "read",
      fmt::format("{} memory that nothing has written, such as {}", space, name.element_at(reason.detail)),
      reason.copy == nullptr
          ? fix
          : fmt::format("`{}` is each thread's own copy of the shared memory: make it a reference, with &",
                        reason.copy->source.name),
      role,
      name.label(),
      static_cast<std::int64_t>(reason.detail)};
}

void Values::use(const Warp& warp, const Op& op, const Operand& operand, Use how, Mask lanes) {
  for (const int lane : Lanes{lanes & tainted_lanes(warp, operand)})
    report(taint_of(warp, operand, lane), op, how);
}

void Values::use_printed(const Warp& warp, const Op& op) {
  for (const int lane : Lanes{warps_[warp.index].has_local() ? warp.frame.lanes : 0}) {
    const exec::Region arguments = block_.region_of(warp.frame.get(op.in[1], lane));
    for (std::uint64_t byte = 0; arguments.space == ptx::Space::local && byte < arguments.bytes; ++byte) {
      const Taint taint = warps_[warp.index].local(arguments.base + byte, lane);
      if (taint != 0) report(taint, op, Use::leaves);
      if (reasons_[taint].kind == Reason::Kind::not_finite)
        store_nan(reasons_[taint], nullptr, 8, ~std::uint64_t{0});
    }
  }
}

// What is left of an input's taint in the result.
Taint Values::after(const Op& op, Taint taint) {
  Reason reason = reasons_[taint];
  if (reason.kind == Reason::Kind::off_row) return 0;
  if (reason.kind == Reason::Kind::wrapped) return keeps_index(op) ? taint : 0;
  if (reason.kind == Reason::Kind::not_finite)
    return op.gives_float || is_named(op, {"mov", "selp"}) ? taint : 0;
  if (reason.kind != Reason::Kind::unwritten) return taint;
  const bool masks = reason.leeway == Leeway::none && is_named(op, {"and", "bfi"});
  const Leeway leeway = masks ? Leeway::masked : moves_bits(op) ? reason.leeway : Leeway::none;
  if (std::exchange(reason.leeway, leeway) == leeway) return taint;
  const auto [derived, is_new] = derived_.try_emplace({taint, leeway});
  return is_new ? derived->second = taint_for(reason) : derived->second;
}

void Values::propagate(const Warp& warp, const Op& op) {
  WarpTaints& taints = warps_[warp.index];
  Mask lanes = 0;
  for (const Operand& input : op.in) lanes |= tainted_lanes(warp, input);
  if (lanes != 0) {
    const std::string_view name = op.source->spelling.name();
    for (const int lane : Lanes{lanes}) {
      const auto value = [&](std::size_t index) { return warp.frame.get(op.in[index], lane); };
      // An input that the others make irrelevant does no harm.
      const auto matters = [&](std::size_t index) {
        if (name == "selp") return index == 2 || (index == 0) == (value(2) != 0);
        if (op.in.size() != 2 || taint_of(warp, op.in[1 - index], lane) != 0) return true;
        if (name == "or") return op.mode.type.kind != ptx::Kind::predicate || value(1 - index) == 0;
        return (name != "and" && (name != "mul" || !op.mode.type.is_integer())) || value(1 - index) != 0;
      };
      Taint result = 0;
      for (std::size_t index = 0; index < op.in.size() && (result == 0 || is_mild(result)); ++index) {
        const Taint taint = taint_of(warp, op.in[index], lane);
        if (const Taint left = taint != 0 && matters(index) ? after(op, taint) : 0;
            left != 0 && (result == 0 || !is_mild(left)))
          result = left;
      }
      for (const Operand& output : op.out) taints.set(warp.first_row + output.row, lane, result);
    }
  }
  for (const Operand& output : op.out) taints.untaint(warp.first_row + output.row, warp.frame.lanes & ~lanes);
}

void Values::on_instruction(const Warp& warp, const Op& op) {
  switch (op.action) {
    case Action::compute:
    case Action::index:
    case Action::column:
    case Action::map_shared:
    case Action::divide: return propagate(warp, op);
    case Action::transpose: return follow_transposition(warp, op);
    case Action::exchange:
    case Action::multiply:
    case Action::call: return;
    case Action::locate:
      for (const Operand& input : op.in)
        use(warp, op, input, Use::addresses,
            op.matrix ? exec::all_lanes : exec::all_lanes >> (exec::lane_count - 8 * op.out.size()));
      break;
    case Action::branch:
    case Action::barrier:
      for (const Operand& input : op.in) use(warp, op, input, Use::decides, exec::all_lanes);
      break;
    case Action::locate_texel:
    case Action::fetch:
    case Action::bulk_copy:
      for (const Operand& input : op.in) use(warp, op, input, Use::addresses, exec::all_lanes);
      break;
    case Action::start_copy: use(warp, op, op.in[1], Use::addresses, exec::all_lanes); [[fallthrough]];
    case Action::load:
    case Action::store:
    case Action::atomic: use(warp, op, op.in[0], Use::addresses, exec::all_lanes); break;
    case Action::builtin:
      if (exec::choice_of<exec::Builtin>(op) == exec::Builtin::print) use_printed(warp, op);
      if (exec::choice_of<exec::Builtin>(op) != exec::Builtin::prepare_launch) break;
      for (const Operand& input : op.in) use(warp, op, input, Use::decides, exec::all_lanes);
      break;
    default: break;
  }
  // An atomic's operands are still needed when its access is announced.
  if (op.action == Action::atomic) return;
  for (const Operand& output : op.out)
    warps_[warp.index].untaint(warp.first_row + output.row, warp.frame.lanes);
}

void Values::on_wrap(const Warp& warp, const Op& op, Mask lanes) {
  if (op.source->is_step) {
    findings_.add(block_, {FindingId::index_overflow, op, warp.index, lanes}, [] {
      return Message{
          "step", "the loop's 32-bit index past its largest value, so that it starts over instead of ending",
          "make the loop's index and its stride size_t"};
    });
    block_.stop(exec::Stop::Reason::fault, warp, op);
  }
  for (const int lane : Lanes{lanes}) {
    if (taint_of(warp, op.out[0], lane) == 0)
      warps_[warp.index].set(warp.first_row + op.out[0].row, lane,
                             taint_for({Reason::Kind::wrapped, &op, warp.thread(lane)}));
  }
}

void Values::on_undefined(const Warp& warp, const Op& op, Mask lanes) {
  const auto kind = op.action == Action::column ? Reason::Kind::off_row : Reason::Kind::divided_by_zero;
  for (const int lane : Lanes{lanes & ~tainted_lanes(warp, op.out[0])})
    warps_[warp.index].set(warp.first_row + op.out[0].row, lane,
                           taint_for({kind, &op, warp.thread(lane), warp.frame.get(op.in.back(), lane)}));
}

void Values::on_exchange(const Warp& warp, const exec::Exchange& exchange) {
  if (exchange.kind == exec::Collective::sync || exchange.kind == exec::Collective::converge ||
      (exchange.reads_absent == 0 && !block_.is_watched()))
    return;
  WarpTaints& taints = warps_[warp.index];
  exec::PerLane<Taint> given{};
  Mask tainted = 0;
  for (const int lane : Lanes{exchange.lanes}) {
    const Operand& input = exchange.ops[lane]->in[0];
    if (input.is_register()) given[lane] = taints.at(exchange.first_rows[lane] + input.row, lane);
    if (given[lane] != 0) tainted |= exec::lane_bit(lane);
  }
  for (const int lane : Lanes{exchange.lanes}) {
    const Op& op = *exchange.ops[lane];
    const Mask sources =
        tainted & (exchange.kind <= exec::Collective::index ? exec::lane_bit(exchange.sources[lane])
                                                            : exchange.members[lane]);
    Taint taint = sources != 0 ? given[exec::first_lane(sources)] : 0;
    if (exec::has_lane(exchange.reads_absent, lane))
      taint = taint_for({Reason::Kind::absent, &op, warp.thread(lane), exchange.sources[lane]});
    taints.set(exchange.first_rows[lane] + op.out[0].row, lane, taint);
    if (op.out.size() > 1) taints.set(exchange.first_rows[lane] + op.out[1].row, lane, 0);
  }
}

void Values::on_pass(const Warp& warp, const Operand& from, std::uint32_t to_row) {
  for (const int lane : Lanes{warp.frame.lanes})
    warps_[warp.index].set(to_row, lane, taint_of(warp, from, lane));
}

}  // namespace warpfit::checks
