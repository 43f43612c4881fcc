#include "analysis/counts/counter.hpp"

#include "support/arithmetic.hpp"
#include "support/mix.hpp"

namespace warpfit::counts {
namespace {

using exec::AccessKind;
using exec::Action;

// That can be counted on to stay: about half of what an L1 holds.
constexpr std::size_t l1_lines = 1024;
// Atomics within this many bytes queue at one unit of L2.
constexpr std::uint64_t hot_spot_bytes = 512;
// L1 looks up two lines in a cycle, and hands over the bytes of one.
constexpr int lines_a_cycle = 2;
constexpr Chain one_wait{0, 1};
constexpr int sectors_a_line = line_bytes / sector_bytes;

std::size_t resident_warps(const exec::Block& block) {
  const exec::Job& job = block.job();
  return divide_up(std::min<std::uint64_t>(job.resident_blocks, job.shape.blocks()), job.sms) *
         block.warps().size();
}

Aim aim_of(const exec::Access& access) {
  const int lane = exec::first_lane(access.lanes);
  Aim aim{.address = access.region.address + access.offsets[lane], .shared = access.region.object};
  if (exec::has_lane(access.lanes >> 1, lane))
    aim.least_stride = aim.most_stride =
        static_cast<std::int64_t>(access.offsets[lane + 1] - access.offsets[lane]);
  return aim;
}

}  // namespace

void Aim::add(const Aim& other) {
  *this = {std::min(address, other.address), std::min(least_stride, other.least_stride),
           std::max(most_stride, other.most_stride), other.address < address ? other.shared : shared};
}

void Tally::add(const Tally& other) {
  for (std::size_t op = 0; op < ops.size(); ++op) {
    ops[op].add(other.ops[op]);
    aims[op].add(other.aims[op]);
    reaches[op] = {std::min(reaches[op].first, other.reaches[op].first),
                   std::max(reaches[op].last, other.reaches[op].last)};
  }
  for (const auto& [place, spot] : other.hot_spots) {
    hot_spots[place].atomics += spot.atomics;
    hot_spots[place].blocks += spot.blocks;
  }
  for (const auto sum : {&Tally::blocks, &Tally::idle_blocks, &Tally::idle_warps, &Tally::working_warps,
                         &Tally::instructions, &Tally::thread_instructions, &Tally::squared_instructions})
    this->*sum += other.*sum;
  block_chains = block_chains + other.block_chains;
  warp_chains = warp_chains + other.warp_chains;
  longest = std::max(longest, other.longest);
}

Counter::Counter(exec::Block& block, const std::vector<Cost>& costs, double l2_bytes, Tally& tally)
    : block_(block),
      costs_(costs),
      l2_bytes_(l2_bytes),
      lines_a_warp_(l1_lines / resident_warps(block)),
      tally_(tally),
      warps_(block.warps().size()),
      l1_(8 * l1_lines, {{}, ~std::uint64_t{0}}) {
  // A load may read what an earlier store wrote, unless the compiler knows that it is of read-only data.
  for (const exec::Op& op : block.program().ops) {
    follows_stores_.push_back(op.action == Action::load && !op.source->spelling.has("nc") &&
                              (op.space == ptx::Space::global || op.space == ptx::Space::generic));
  }
}

void Counter::on_block_start() {
  block_.watch();
  for (WarpState& warp : warps_) {
    warp.scoreboard.clear();
    warp.last_split = nullptr;
    warp.works = false;
  }
}

void Counter::on_block_end() {
  Chain slowest;
  double working = 0;
  for (const WarpState& warp : warps_) {
    slowest = std::max(slowest, warp.scoreboard.now());
    if (!warp.works) continue;
    ++working;
    tally_.warp_chains = tally_.warp_chains + warp.scoreboard.now();
  }
  const auto instructions = static_cast<double>(block_.warp_instructions());
  ++tally_.blocks;
  tally_.instructions += instructions;
  tally_.thread_instructions += static_cast<double>(block_.thread_instructions());
  tally_.squared_instructions += instructions * instructions;
  tally_.working_warps += working;
  tally_.idle_blocks += working == 0 ? 1 : 0;
  tally_.idle_warps += working == 0 ? 0 : static_cast<double>(warps_.size()) - working;
  tally_.block_chains = tally_.block_chains + slowest;
  tally_.longest = std::max(tally_.longest, slowest);
}

void Counter::on_instruction(const exec::Warp& warp, const exec::Op& op) {
  const std::uint32_t index = block_.program().index_of(op);
  const Cost& cost = costs_[index];
  const exec::Mask lanes = warp.frame.lanes;
  WarpState& state = warps_[warp.index];
  Counts& counts = tally_.ops[index];
  ++counts.instructions;
  counts.lanes += std::popcount(lanes);
  if (state.last_split != nullptr && lanes != warp.launched) {
    tally_.ops[block_.program().index_of(*state.last_split)].diverged_slots +=
        cost.issue_slots * static_cast<float>(std::popcount(warp.launched & ~lanes)) / exec::lane_count;
  }
  state.scoreboard.issue(warp, op, cost, follows_stores_[index]);
  if (op.action < Action::barrier) return;
  state.works |= op.action == Action::exchange;
  if (op.action == Action::exchange || op.source->is_guard) return;
  state.scoreboard.end_run();
  if (op.action != Action::branch || op.in.empty()) return;
  if (const exec::Mask taken = lanes & exec::mask_of(warp.frame.read<std::uint32_t>(op.in[0]));
      taken != 0 && taken != lanes) {
    ++counts.divergent_branches;
    state.last_split = &op;
  }
}

void Counter::on_opening(int /*barrier*/, bool /*is_stuck*/) {
  Chain last;
  for (const WarpState& warp : warps_) last = std::max(last, warp.scoreboard.now());
  for (const exec::Warp& warp : block_.warps()) {
    if (warp.alive != 0) warps_[warp.index].scoreboard.wait_until(last);
  }
}

void Counter::on_access(const exec::Warp& warp, const exec::Access& access) {
  const ptx::Space space = access.region.space;
  if (access.lanes == 0 || space == ptx::Space::param || access.op.space == ptx::Space::constant) return;
  Counts& counts = tally_.ops[block_.program().index_of(access.op)];
  if (space == ptx::Space::local) {
    counts.local_cycles += local_cycles_of(access);
    return;
  }
  warps_[warp.index].works |= access.kind != AccessKind::read;
  tally_.aims[block_.program().index_of(access.op)].add(aim_of(access));
  if (access.op.action == Action::bulk_copy) return count_bulk(access, counts);
  if (space == ptx::Space::global) return count_global(warp, access, counts);
  // The tensor cores of a warpgroup share what they read, in an order of their own.
  if (access.op.action == Action::multiply && warp.index % 4 != 0) return;
  Wavefronts wavefronts = wavefronts_of(access);
  if (access.op.action == Action::multiply) wavefronts.taken = wavefronts.ideal;
  ++counts.shared_requests;
  counts.wavefronts += wavefronts.taken;
  counts.ideal_wavefronts += wavefronts.ideal;
}

// The executor moves it in small pieces, and a GPU in whole lines that go past L1.
void Counter::count_bulk(const exec::Access& access, Counts& counts) {
  const double lines = static_cast<double>(access.bytes) / line_bytes;
  if (access.region.space == ptx::Space::shared) {
    for (double* const count : {&counts.shared_requests, &counts.wavefronts, &counts.ideal_wavefronts})
      *count += lines;
    return;
  }
  counts.bytes += access.bytes;
  for (double* const count : {&counts.requests, &counts.lines}) *count += lines;
  for (double* const count : {&counts.sectors, &counts.ideal_sectors, &counts.l2_sectors})
    *count += lines * sectors_a_line;
  if (access.kind != AccessKind::read) counts.written_lines += lines;
  const std::uint64_t address = access.region.address + access.offsets[exec::first_lane(access.lanes)];
  Reach& reach = tally_.reaches[block_.program().index_of(access.op)];
  reach = {std::min(reach.first, address), std::max(reach.last, address + access.bytes)};
}

// Gives the sectors that the block did not have in L1.
// On a GPU its warps run side by side, so only a warp's own line can have grown old.
int Counter::fetch(const exec::Warp& warp, const exec::Op& op, const LineUse& use) {
  CachedLine& cached = l1_[mix(use.line) % l1_.size()];
  std::uint32_t& fetched = warps_[warp.index].lines_fetched;
  if (cached.use.line != use.line || cached.block != block_.number() ||
      (cached.warp == warp.index && fetched - cached.used_at > lines_a_warp_)) {
    cached = {{use.line, 0}, block_.number()};
    ++fetched;
  }
  cached.warp = warp.index;
  cached.used_at = fetched;
  const int missing = std::popcount(static_cast<unsigned>(use.sectors & ~cached.use.sectors));
  cached.use.sectors |= use.sectors;
  Scoreboard& scoreboard = warps_[warp.index].scoreboard;
  if (missing != 0) cached.arrival = scoreboard.start() + one_wait;
  // What another warp asked for may still be on its way. No load waits longer than its own would take.
  if (!op.is_copy()) scoreboard.hold(warp, op, std::min(cached.arrival, scoreboard.start() + one_wait));
  return missing;
}

void Counter::count_global(const exec::Warp& warp, const exec::Access& access, Counts& counts) {
  const exec::Op& op = access.op;
  const GlobalRequest request = global_request(access);
  const int lines = static_cast<int>(request.lines.size());
  const int ideal = divide_up(request.bytes, sector_bytes);
  ++counts.requests;
  counts.wasteful_requests += request.sectors > 2 * ideal ? 1 : 0;
  counts.bytes += request.bytes;
  counts.lines += lines;
  counts.sectors += request.sectors;
  counts.ideal_sectors += ideal;
  counts.request_cycles += std::max(divide_up(lines, lines_a_cycle), divide_up(request.bytes, line_bytes));
  counts.ideal_request_cycles += divide_up(ideal, sectors_a_line);

  Reach& reach = tally_.reaches[block_.program().index_of(op)];
  const Reach here{request.lines.front().line * line_bytes, (request.lines.back().line + 1) * line_bytes};
  reach = {std::min(reach.first, here.first), std::max(reach.last, here.last)};

  const bool uses_l1 = access.kind == AccessKind::read && !op.order.skips_l1;
  int from_l2 = 0;
  for (const LineUse& use : request.lines)
    from_l2 += uses_l1 ? fetch(warp, op, use) : std::popcount(use.sectors);
  counts.l2_sectors += from_l2;
  if (access.kind != AccessKind::read) counts.written_lines += lines;
  if (access.kind == AccessKind::write) return;
  if (static_cast<double>(here.last - here.first) > l2_bytes_) counts.scattered_reads += from_l2;
  if (Scoreboard& scoreboard = warps_[warp.index].scoreboard; !uses_l1)
    scoreboard.hold(warp, op, scoreboard.start() + one_wait);
  if (access.kind != AccessKind::atomic) return;
  for (const LineUse& use : request.lines) {
    HotSpot& spot = tally_.hot_spots[use.line * line_bytes / hot_spot_bytes];
    // The assembler joins a warp's integer atomics on one address.
    spot.atomics += op.mode.type.is_float() && lines == 1 ? request.most_on_one_address : 1;
    spot.blocks += std::exchange(spot.last_block, block_.number()) != block_.number() ? 1 : 0;
  }
}

}  // namespace warpfit::counts
