#include <fmt/format.h>

#include <algorithm>

#include "core/signature.hpp"
#include "explain/what_if.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

const SourceLine& line_with_most(const Profile& profile, double Counts::*count) {
  return std::ranges::max_element(profile.lines, {},
                                  [&](const LineCounts& line) { return line.counts.*count; })
      ->place;
}

Variation at_full_occupancy(const Study& study) {
  Variation full = study.now;
  full.residency.blocks_per_sm = study.device.architecture.warps_per_sm / full.residency.warps;
  return full;
}

bool report_ignored_bound(Study& study, double saved, const std::string& residency) {
  const Resources& kernel = study.launch.resources;
  const Architecture& sm = study.device.architecture;
  const int most_blocks =
      std::min(sm.blocks_per_sm, sm.warps_per_sm / divide_up(kernel.max_threads, warp_size));
  return kernel.min_blocks > most_blocks &&
         study.add(saved, FindingId::launch_bounds_ignored,
                   fmt::format(
                       "__launch_bounds__({}, {}) asks for more than the {} that an SM can hold, so the "
                       "compiler ignores it: {}",
                       kernel.max_threads, kernel.min_blocks, count_of(most_blocks, "such block"), residency),
                   fmt::format("write __launch_bounds__({}, {}) or less", kernel.max_threads, most_blocks));
}

void low_occupancy(Study& study) {
  const Architecture& sm = study.device.architecture;
  const Launch& launch = study.launch;
  const int threads = launch.shape.block_threads();
  const int shared = static_cast<int>(launch.shape.shared_bytes);
  const Occupancy fit = occupancy(sm, launch.resources, threads, shared);
  if (fit.warps_per_sm == sm.warps_per_sm || study.has(FindingId::partial_warp) ||
      study.has(FindingId::block_start_bound))
    return;
  const std::string message =
      fmt::format("an SM holds {} of {} warps, limited by {}, which is too few to hide latency",
                  fit.warps_per_sm, sm.warps_per_sm, to_string(fit.limiter));
  const auto step = next_step(sm, launch.resources, threads, shared);
  const double saved = step ? study.saved_by(at_full_occupancy(study)) : 0;
  if (fit.limiter == Limiter::registers && report_ignored_bound(study, saved, message)) return;
  const auto [size, time] = study.regroup(study.now, threads, {256, 128, 512});
  if (saved <= study.microseconds - time) {
    if (!study.has(FindingId::underfilled))
      study.add(study.microseconds - time, FindingId::low_occupancy, message,
                fmt::format("use {} threads per block", size));
    return;
  }
  study.add(
      saved, FindingId::low_occupancy, message,
      step && step->registers_to_shed > 0
          ? fmt::format("use {} fewer to fit {} per SM; __launch_bounds__({}, {}) asks the compiler for that",
                        count_of(step->registers_to_shed, "register"), count_of(step->blocks_per_sm, "block"),
                        threads, step->blocks_per_sm)
          : fmt::format("use {} less of shared memory per block to fit {} per SM",
                        count_of(step ? step->shared_bytes_to_shed : 0, "byte"),
                        count_of(step ? step->blocks_per_sm : 0, "block")));
}

// What more warps would not fix.
void few_bytes_in_flight(Study& study) {
  constexpr int loads = 4;
  constexpr double plenty = 512;
  const Profile& profile = study.profile;
  const Residency& fit = study.now.residency;
  if (profile.bytes_in_flight == 0 || profile.bytes_in_flight >= plenty || 4 * fit.blocks < 3 * fit.wave() ||
      study.has(FindingId::partial_warp) || study.has(FindingId::idle_warps) ||
      study.has(FindingId::block_start_bound))
    return;
  const Variation full = at_full_occupancy(study);
  Variation batched = full;
  if (full.work.chain.waits >= loads) {
    batched.work.chain.waits /= loads;
    batched.work.longest.waits = std::max(batched.work.longest.waits - 0.75 * full.work.chain.waits, 0.0);
    // That the blocks drift apart is another finding.
    batched.speeds.drift = 0;
  } else {
    batched.residency.blocks = divide_up(fit.blocks, loads);
    batched.work.shares.clear();
  }
  Variation before = full;
  before.speeds.drift = batched.speeds.drift;
  before.work.shares = batched.work.shares;
  study.add(
      before.microseconds() - batched.microseconds(), FindingId::few_bytes_in_flight,
      fmt::format(
          "a warp asks for {:.0f} bytes and then waits for them, which is too little to keep memory busy",
          profile.bytes_in_flight),
      "load several items before using any, as with float4, or call warpfit::transform",
      line_with_most(profile, &Counts::l2_sectors));
}

// "the load of `in`, at a stride of 128 bytes,".
std::string describe_access(const AccessCounts& access) {
  const std::string array = !access.array.empty()  ? fmt::format("`{}`", access.array)
                            : access.argument >= 0 ? fmt::format("argument {}", access.argument + 1)
                                                   : "";
  const char* const link = access.kind == "load" ? "of" : access.kind == "store" ? "to" : "on";
  const std::string spacing = !access.stride ? "at irregular addresses"
                              : std::abs(*access.stride) <= access.bytes
                                  ? "over several rows"
                                  : fmt::format("at a stride of {} bytes", *access.stride);
  return array.empty() ? fmt::format("this {}, {},", access.kind, spacing)
                       : fmt::format("the {} {} {}, {},", access.kind, link, array, spacing);
}

void add_for_access(Study& study, const Variation& fixed, FindingId id, std::string message, std::string fix,
                    const AccessCounts& access) {
  if (study.add(study.saved_by(fixed), id, std::move(message), std::move(fix), access.places[0]))
    study.losses.back().finding.callers.assign(access.places.begin() + 1, access.places.end());
}

std::string fix_for_uncoalesced(const Study& study, const AccessCounts& access) {
  const Counts& total = study.profile.total;
  if (!access.stride) return "sort the work so that neighbouring threads use neighbouring addresses";
  if (study.launch.shape.block[1] == 1 && study.launch.shape.grid[1] == 1)
    return "give neighbouring threads neighbouring elements: keep an array for each field, and stride by the "
           "grid";
  return total.wasteful_requests > 0.75 * total.requests
             ? "swap x and y in the index, so that threadIdx.x walks along a row"
             : "pass the data through a tile in shared memory, or use a block that is narrow and tall";
}

void uncoalesced(Study& study) {
  for (const AccessCounts& access : study.profile.accesses) {
    const Counts& own = access.counts;
    if (own.sectors < 1.5 * own.ideal_sectors || own.sectors == 0) continue;
    Variation fixed = study.now;
    Work& work = fixed.work;
    const double wasted = 1 - own.ideal_sectors / own.sectors;
    work.l1_cycles -= own.request_cycles - own.ideal_request_cycles;
    work.l2_sectors *= 1 - std::max(0.0, own.l2_sectors - own.ideal_sectors) / study.profile.total.l2_sectors;
    work.written_lines -= own.written_lines * wasted;
    work.dram_bytes = std::min(work.dram_bytes, work.l2_sectors * sector_bytes);
    if (own.scattered_reads != 0) {
      work.scattered_reads *= 1 - own.scattered_reads / study.profile.total.scattered_reads;
      work.dram_bytes += own.scattered_reads * (1 - wasted) * sector_bytes;
    }
    add_for_access(
        study, fixed, FindingId::uncoalesced,
        fmt::format("{} takes {:.1f} sectors of 32 bytes for each warp, where its data would fit in {:.1f}",
                    describe_access(access), own.sectors / own.requests, own.ideal_sectors / own.requests),
        fix_for_uncoalesced(study, access), access);
  }
}

void bank_conflict(Study& study) {
  for (const AccessCounts& access : study.profile.accesses) {
    const Counts& own = access.counts;
    if (own.wavefronts <= own.ideal_wavefronts) continue;
    Variation fixed = study.now;
    fixed.work.l1_cycles -= own.wavefronts - own.ideal_wavefronts;
    add_for_access(
        study, fixed, FindingId::bank_conflict,
        fmt::format("a {:.1f}-way bank conflict: {} takes {:.1f} wavefronts, where {:.1f} would do",
                    own.wavefronts / own.ideal_wavefronts, describe_access(access),
                    own.wavefronts / own.shared_requests, own.ideal_wavefronts / own.shared_requests),
        access.stride
            ? "pad each row of the tile by one element, as in tile[32][33], or by 16 bytes where vectors or "
              "matrices are loaded from it"
            : "spread the lanes' addresses over more banks, or keep a copy of the array for each group of "
              "lanes",
        access);
  }
}

void divergence(Study& study) {
  const Counts& total = study.profile.total;
  for (const auto& [place, line] : study.profile.lines) {
    if (line.diverged_slots < 0.1 * total.issue_slots) continue;
    const double share = line.diverged_slots / total.issue_slots;
    Variation fixed = study.now.with_warp_work(1 - share);
    fixed.work.l1_cycles = study.now.work.l1_cycles;
    fixed.work.chain.cycles *= 1 - share;
    study.add(study.saved_by(fixed), FindingId::divergence,
              fmt::format("warp divergence: the lanes of a warp take different branches here, so {:.0f}% of "
                          "the lanes' time is idle",
                          100 * share),
              "group the items so that those of a warp take the same path and loop equally long", place);
  }
}

void spills(Study& study) {
  const Profile& profile = study.profile;
  Variation fixed = study.now;
  if (profile.spill_requests > profile.total.local_cycles) {
    fixed.work.issue_slots = profile.total.issue_slots;
    fixed.work.l1_cycles -= profile.spill_requests;
    fixed.work.l2_sectors -= profile.spill_requests * spilled_sectors_a_request;
    study.add(study.saved_by(fixed), FindingId::spills,
              fmt::format("its values do not fit in {} registers, so {} bytes are stored and loaded again",
                          study.launch.resources.registers, study.launch.resources.spilled_bytes),
              "allow it more registers: ask for fewer blocks in __launch_bounds__, or raise -maxrregcount");
  } else if (profile.total.local_cycles != 0) {
    fixed.work.l1_cycles -= profile.total.local_cycles;
    study.add(study.saved_by(fixed), FindingId::spills,
              "an array that is indexed at run time is in local memory, not in registers",
              "index it with constants in an unrolled loop, or keep it in shared memory",
              line_with_most(profile, &Counts::local_cycles));
  }
}

void atomic_contention(Study& study) {
  Variation fixed = study.now;
  fixed.work.hottest_atomics = 0;
  study.add(study.saved_by(fixed), FindingId::atomic_contention,
            fmt::format("{:.0f} atomics queue on one address or its neighbours, and run one after another",
                        study.now.work.hottest_atomics),
            "add up within each warp or block first, and make one atomic for each block",
            line_with_most(study.profile, &Counts::atomics));
}

// A kernel that takes doubles means to use them.
void double_precision(Study& study) {
  const std::string signature = parse_signature(study.launch.symbol).full;
  if (study.now.work.double_slots == 0 || signature.find("double") != std::string::npos ||
      signature.find("float") == std::string::npos)
    return;
  Variation fixed = study.now;
  fixed.work.double_slots = 0;
  study.add(study.saved_by(fixed), FindingId::double_precision,
            fmt::format("this float code computes in double, which this GPU does {:.0f} times as slowly",
                        fixed.speeds.warps_issued_per_sm_cycle / fixed.speeds.double_warps_per_sm_cycle),
            "write 0.5f for 0.5, and call the float form of each function, such as powf",
            line_with_most(study.profile, &Counts::double_slots));
}

}  // namespace

void find_code_losses(Study& study) {
  for (const auto find : {low_occupancy, few_bytes_in_flight, uncoalesced, bank_conflict, divergence, spills,
                          atomic_contention, double_precision})
    find(study);
}

}  // namespace warpfit
