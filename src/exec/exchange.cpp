#include "exec/block.hpp"
#include "exec/lanewise.hpp"

// Shuffles, votes and __syncwarp. Lanes wait until all that their mask names have come, by whatever path.
namespace warpfit::exec {
namespace {

bool is_shuffle(Collective kind) { return kind <= Collective::index; }

// The source lane, or -1 where it is out of range and the lane keeps its own value.
int source_of(Collective kind, int lane, U32 given, U32 bounds) {
  const auto offset = static_cast<int>(given % 32);
  const auto segment = static_cast<int>(bounds >> 8 & 31);
  const int first = lane & segment;
  const int bound = first | (static_cast<int>(bounds % 32) & ~segment);
  if (kind == Collective::up) return lane - offset >= bound ? lane - offset : -1;
  const int source = kind == Collective::down        ? lane + offset
                     : kind == Collective::butterfly ? lane ^ offset
                                                     : first | (offset & ~segment);
  return source <= bound ? source : -1;
}

U64 fold(Collective kind, ptx::Type type, Mask lanes, const PerLane<U64>& values) {
  const auto value = [&](int lane) { return static_cast<S64>(extended(values[lane], type)); };
  S64 result = value(first_lane(lanes));
  for (const int lane : Lanes{lanes & (lanes - 1)}) {
    switch (kind) {
      case Collective::add: result += value(lane); break;
      case Collective::min: result = std::min(result, value(lane)); break;
      case Collective::max: result = std::max(result, value(lane)); break;
      case Collective::bit_and: result &= value(lane); break;
      case Collective::bit_or: result |= value(lane); break;
      default: result ^= value(lane);
    }
  }
  return result;
}

struct Result {
  U64 value;
  bool flag = false;
};

Result result_of(Collective kind, ptx::Type type, int lane, Mask members, const PerLane<U64>& values) {
  const auto equal_to = [&](U64 value) {
    return members & lanes_where([&](int other) { return values[other] == value; });
  };
  switch (kind) {
    case Collective::all: return {to_word(equal_to(0) == 0)};
    case Collective::any: return {to_word(equal_to(0) != members)};
    case Collective::uniform: return {to_word(equal_to(0) == 0 || equal_to(0) == members)};
    case Collective::ballot: return {members & ~equal_to(0)};
    case Collective::match_any: return {equal_to(values[lane])};
    case Collective::match_all: return equal_to(values[lane]) == members ? Result{members, true} : Result{0};
    case Collective::elect: return {static_cast<U64>(first_lane(members)), lane == first_lane(members)};
    default: return {fold(kind, type, members, values)};
  }
}

void add_lanes(Exchange& exchange, const Warp& warp, const Op& op) {
  const U32* const members = warp.frame.read<U32>(op.in.back());
  for (const int lane : Lanes{warp.frame.lanes}) {
    exchange.ops[lane] = &op;
    exchange.first_rows[lane] = warp.first_row;
    exchange.members[lane] = members[lane];
  }
  exchange.lanes |= warp.frame.lanes;
}

}  // namespace

bool Block::exchange_at_once(Warp& warp, const Op& op) {
  const Frame& frame = warp.frame;
  const U32* const members = frame.read<U32>(op.in.back());
  const Mask elsewhere = warp.alive & ~frame.lanes;
  if (elsewhere != 0 &&
      (frame.lanes & lanes_where([&](int lane) { return (members[lane] & elsewhere) != 0; })) != 0)
    return false;
  Exchange exchange(choice_of<Collective>(op));
  add_lanes(exchange, warp, op);
  carry_out(warp, exchange);
  return true;
}

bool Block::exchange_among_waiting(Warp& warp, bool is_forced) {
  const auto kind_of = [&](const Group& group) { return choice_of<Collective>(program().ops[group.pc - 1]); };
  for (const Group& first : warp.groups) {
    if (first.state != Group::State::at_exchange) continue;
    Exchange exchange(kind_of(first));
    for (const Group& group : warp.groups) {
      if (group.state != Group::State::at_exchange || kind_of(group) != exchange.kind) continue;
      enter(warp, {group.pc - 1, group.depth, group.lanes});
      add_lanes(exchange, warp, program().ops[group.pc - 1]);
    }
    Mask ready = 0;
    for (const int lane : Lanes{exchange.lanes}) {
      const Mask members = exchange.members[lane];
      Mask missing = members & warp.alive & ~exchange.lanes;
      if (is_forced) exchange.missing |= missing;
      for (const int other : Lanes{members & exchange.lanes}) missing |= exchange.members[other] ^ members;
      if (missing == 0 || is_forced) ready |= lane_bit(lane);
    }
    if (ready == 0) continue;
    exchange.lanes = ready;
    carry_out(warp, exchange);
    for (std::size_t index = 0, count = warp.groups.size(); index < count; ++index) {
      const Group group = warp.groups[index];
      if ((group.lanes & ready) == 0) continue;
      warp.groups[index] = {group.pc, group.depth, group.lanes & ready};
      if ((group.lanes & ~ready) != 0)
        warp.groups.push_back({group.pc, group.depth, group.lanes & ~ready, group.state});
    }
    if (!is_forced) exchange_among_waiting(warp, false);
    return true;
  }
  return false;
}

void Block::carry_out(Warp& warp, Exchange& exchange) {
  const Collective kind = exchange.kind;
  Frame frame = warp.frame;
  const auto op_of = [&](int lane) -> const Op& {
    frame.registers = warp.registers_from(exchange.first_rows[lane]);
    return *exchange.ops[lane];
  };
  PerLane<U64> values{};
  Mask in_range = 0;
  for (const int lane : Lanes{exchange.lanes}) {
    const Op& op = op_of(lane);
    if (!has_lane(exchange.members[lane], lane)) exchange.unlisted |= lane_bit(lane);
    exchange.members[lane] = (exchange.members[lane] & exchange.lanes) | lane_bit(lane);
    values[lane] = frame.get(op.in[0], lane);
    if (!is_shuffle(kind)) continue;
    const int source =
        source_of(kind, lane, frame.read<U32>(op.in[1])[lane], frame.read<U32>(op.in[2])[lane]);
    exchange.sources[lane] = static_cast<std::uint8_t>(source < 0 ? lane : source);
    if (source >= 0) in_range |= lane_bit(lane);
    if (source >= 0 && !has_lane(exchange.members[lane], source)) exchange.reads_absent |= lane_bit(lane);
  }
  tell(&Observer::on_exchange, warp, exchange);
  if (kind == Collective::sync || kind == Collective::converge) return;

  const bool is_same_for_all = kind != Collective::match_any && kind != Collective::elect;
  Result result{0};
  Mask result_members = 0;
  for (const int lane : Lanes{exchange.lanes}) {
    const Op& op = op_of(lane);
    if (is_shuffle(kind)) {
      result = {values[exchange.sources[lane]], has_lane(in_range, lane)};
    } else if (!is_same_for_all || result_members != exchange.members[lane]) {
      result_members = exchange.members[lane];
      result = result_of(kind, op.mode.type, lane, result_members, values);
    }
    frame.set(op.out[0], lane, result.value);
    if (op.out.size() > 1) frame.set(op.out[1], lane, to_word(result.flag));
  }
}

}  // namespace warpfit::exec
