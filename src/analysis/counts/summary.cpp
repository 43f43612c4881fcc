#include "analysis/counts/summary.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/counts/named_accesses.hpp"

namespace warpfit::counts {
namespace {

struct Stream {
  double span() const { return static_cast<double>(reach.last - reach.first); }

  Reach reach;
  double bytes;
};

// Joins those that overlap, as the accesses of an unrolled loop do.
std::vector<Stream> joined(std::vector<Stream> streams) {
  std::ranges::sort(streams, {}, [](const Stream& stream) { return stream.reach.first; });
  std::vector<Stream> apart;
  for (const Stream& stream : streams) {
    if (apart.empty() || stream.reach.first > apart.back().reach.last) apart.push_back({stream.reach, 0});
    apart.back().reach.last = std::max(apart.back().reach.last, stream.reach.last);
    apart.back().bytes += stream.bytes;
  }
  return apart;
}

// A byte comes from DRAM or goes to it once, so no more moves than the addresses span.
double dram_bytes_of(const std::vector<Stream>& streams) {
  double bytes = 0;
  for (const Stream& stream : joined(streams)) bytes += std::min(stream.bytes, stream.span());
  return bytes;
}

// Blocks that share an SM fetch a sector once between them. They are taken to meet there by chance.
double sectors_shared(const exec::Job& job, const std::vector<Stream>& reads) {
  const double waves = std::max(1.0, static_cast<double>(job.shape.blocks()) / job.resident_blocks);
  double bytes = 0;
  for (const Stream& stream : joined(reads)) {
    const double readers_an_sm = stream.bytes / stream.span() / waves / job.sms;
    if (stream.bytes > stream.span())
      bytes += stream.bytes * (1 + std::expm1(-readers_an_sm) / readers_an_sm);
  }
  return bytes / sector_bytes;
}

void add_traffic(const exec::Job& job, const std::vector<Counts>& ops, const Tally& all, double l2_bytes,
                 Profile& profile) {
  std::vector<Stream> reads;
  std::vector<Stream> writes;
  double fetched_bytes = 0;
  for (std::size_t index = 0; index < ops.size(); ++index) {
    const Counts& counts = ops[index];
    const Reach& reach = all.reaches[index];
    if (counts.l2_sectors == 0) continue;
    const Stream stream{reach, (counts.l2_sectors - counts.scattered_reads) * sector_bytes};
    if (counts.written_lines != 0) writes.push_back(stream);
    if (job.program.ops[index].action == exec::Action::store ||
        job.program.ops[index].agent == exec::Agent::bulk_write)
      continue;
    reads.push_back(stream);
    fetched_bytes += counts.bytes * counts.l2_sectors / counts.sectors;
    profile.work.scattered_reads += counts.scattered_reads * std::max(0.0, 1 - l2_bytes / stream.span());
  }
  profile.work.l2_sectors = profile.total.l2_sectors - sectors_shared(job, reads);
  const double read = dram_bytes_of(reads);
  // What is written last is still in L2 when the kernel ends.
  profile.work.dram_bytes = read + std::max(0.0, dram_bytes_of(writes) - l2_bytes / 4);
  const double waits = profile.mean_chain.waits * all.working_warps;
  if (waits == 0) return;
  profile.work.dram_share = std::min(1.0, (read / sector_bytes + profile.work.scattered_reads) / waits);
  profile.bytes_in_flight = fetched_bytes / waits;
}

double hottest_atomics_of(std::span<const Stratum> strata) {
  double sum = 0;
  for (const auto& [tally, weight] : strata) {
    double hottest = 0;
    // Only a place that many of the counted blocks update is one that the others update too.
    for (const auto& [place, spot] : tally.hot_spots)
      hottest =
          std::max(hottest, spot.atomics * (spot.blocks >= std::max(2.0, tally.blocks / 4) ? weight : 1));
    sum += hottest;
  }
  return sum;
}

// The registers that hold a value at each op, were the code to run straight down.
std::vector<std::size_t> register_pressure(const exec::Program& program) {
  std::vector<std::size_t> pressure(program.ops.size());
  std::set<std::uint32_t> live;
  for (std::size_t index = pressure.size(); index-- > 0;) {
    for (const exec::Operand& output : program.ops[index].out) {
      for (std::uint32_t word = 0; word < output.words; ++word) live.erase(output.row + word);
    }
    for (const exec::Operand& input : program.ops[index].in) {
      for (std::uint32_t word = 0; word < input.words; ++word) live.insert(input.row + word);
    }
    pressure[index] = live.size();
  }
  return pressure;
}

// The assembler says how much spill code it added. That is taken to run as often as the most crowded code
// does.
void add_spills(const exec::Program& program, const Resources& resources, const std::vector<Counts>& ops,
                Profile& profile) {
  if (resources.spilled_bytes == 0) return;
  const std::vector<std::size_t> pressure = register_pressure(program);
  const std::size_t crowded = std::min<std::size_t>(resources.registers, 3 * std::ranges::max(pressure) / 4);
  double runs = 0;
  double places = 0;
  for (std::size_t index = 0; index < ops.size(); ++index) {
    if (pressure[index] < crowded) continue;
    runs += ops[index].instructions;
    ++places;
  }
  constexpr int word_bytes = 4;
  profile.spill_requests = runs / places * resources.spilled_bytes / word_bytes;
  profile.work.issue_slots += profile.spill_requests;
  profile.work.l1_cycles += profile.spill_requests;
  profile.work.l2_sectors += profile.spill_requests * spilled_sectors_a_request;
}

}  // namespace

SourceLine line_of(const exec::Program& program, const exec::Op& op,
                   const std::vector<std::string>& library_roots) {
  const ptx::Place& place = program.kernel.own_place(op.source->place, library_roots);
  return {std::string(place.file), place.line};
}

Profile summarise(const exec::Job& job, std::span<const Stratum> strata, const Setting& setting) {
  const exec::Program& program = job.program;
  Profile profile;
  Work& work = profile.work;
  std::vector<Counts> ops(program.ops.size());
  Tally all(ops.size());
  double working_warps = 0;
  for (const auto& [tally, weight] : strata) {
    all.add(tally);
    for (std::size_t index = 0; index < ops.size(); ++index) ops[index].add(tally.ops[index], weight);
    profile.thread_instructions += weight * tally.thread_instructions;
    working_warps += weight * tally.working_warps;
    profile.work.idle_blocks += weight * tally.idle_blocks;
    profile.idle_warps += weight * tally.idle_warps;
    work.chain = work.chain + tally.block_chains * weight;
    profile.mean_chain = profile.mean_chain + tally.warp_chains * weight;
  }
  all.working_warps = working_warps;
  profile.blocks_counted = static_cast<std::uint64_t>(all.blocks);
  profile.mean_chain = profile.mean_chain * (1 / std::max(working_warps, 1.0));
  work.chain = work.chain * (1 / static_cast<double>(job.shape.blocks()));
  work.longest = all.longest;

  const std::vector<Cost> costs = costs_of(program);
  std::map<SourceLine, Counts> lines;
  for (std::size_t index = 0; index < ops.size(); ++index) {
    const exec::Op& op = program.ops[index];
    Counts& counts = ops[index];
    if (counts.instructions == 0) continue;
    counts.issue_slots = counts.instructions * costs[index].issue_slots;
    work.double_slots += counts.double_slots = counts.instructions * costs[index].double_slots;
    if (op.action == exec::Action::atomic) counts.atomics = counts.requests;
    work.special_slots += counts.instructions * costs[index].special_slots;
    work.tensor_cycles += counts.instructions * costs[index].tensor_cycles;
    if (op.action == exec::Action::exchange && op.mode.variant == 0) work.l1_cycles += counts.instructions;
    profile.loads_a_length |= op.source->is_length;
    profile.reads_grid_size |=
        op.action == exec::Action::special && exec::choice_of<exec::Special>(op) == exec::Special::grid_size;
    // What costs nothing is no instruction on the GPU, and must not weigh on the mean of active lanes.
    if (costs[index].issue_slots == 0) counts.instructions = counts.lanes = 0;
    lines[line_of(program, op, setting.library_roots)].add(counts);
    profile.total.add(counts);
  }
  for (const auto& [place, counts] : lines) profile.lines.push_back({place, counts});
  profile.effort = profile.total.instructions * static_cast<double>(job.program.effort);
  profile.accesses = named_accesses(job, ops, all.aims, setting.library_roots);

  const Counts& total = profile.total;
  work.issue_slots = total.issue_slots;
  work.l1_cycles += total.request_cycles + total.wavefronts + total.local_cycles;
  work.written_lines = total.written_lines;
  if (total.requests != 0) work.lines_a_request = total.lines / total.requests;
  work.hottest_atomics = hottest_atomics_of(strata);
  add_traffic(job, ops, all, setting.speeds.l2_bytes, profile);
  add_spills(program, setting.resources, ops, profile);
  return profile;
}

}  // namespace warpfit::counts
