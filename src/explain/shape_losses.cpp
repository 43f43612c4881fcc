#include <fmt/format.h>

#include <algorithm>

#include "explain/what_if.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

double blocks_of(const Study& study) { return static_cast<double>(study.now.residency.blocks); }

void partial_warp(Study& study) {
  const int threads = study.launch.shape.block_threads();
  if (threads % warp_size == 0) return;
  const double used = 1.0 * threads / round_up(threads, warp_size);
  Variation packed = study.now.with_warp_work(used);
  const Counts& total = study.profile.total;
  packed.work.written_lines *= used;
  if (total.sectors != 0)
    packed.work.l2_sectors *= std::max(used, total.bytes / sector_bytes / total.sectors);
  const auto [size, time] = study.regroup(packed, threads, {256, 128, 64, 32});
  study.add(
      study.microseconds - time, FindingId::partial_warp,
      fmt::format("a block of {} leaves {} of the 32 lanes of its {}warp idle", count_of(threads, "thread"),
                  warp_size - threads % warp_size, threads > warp_size ? "last " : ""),
      fmt::format("use a multiple of 32 threads per block, such as {}, and guard the index", size));
}

void idle_warps(Study& study) {
  const Profile& profile = study.profile;
  const double working_blocks = std::max(1.0, blocks_of(study) - profile.work.idle_blocks);
  const double warps = study.now.residency.warps;
  const double idle = profile.work.idle_blocks * warps + profile.idle_warps;
  if (idle < 0.1 * warps * blocks_of(study) || idle >= warps * blocks_of(study)) return;
  Variation lean = study.now.with_blocks(static_cast<std::uint64_t>(working_blocks));
  lean.work.chain = profile.mean_chain;
  lean.work.longest = study.now.work.longest;
  const double working_warps = warps - profile.idle_warps / working_blocks;
  // An idle warp still runs up to its guard.
  constexpr double slots_to_exit = 8;
  lean.work.issue_slots =
      std::max(lean.work.issue_slots / warps, lean.work.issue_slots - slots_to_exit * idle);
  study.add(
      study.microseconds - study.regroup(lean, working_warps * warp_size, {256, 128, 64, 32}).microseconds,
      FindingId::idle_warps,
      fmt::format("{:.0f}% of the warps end without work, and take the warp slots of those that have some",
                  100 * idle / warps / blocks_of(study)),
      profile.loads_a_length
          ? "launch only as many threads as there are items; for arrays of uneven length, call "
            "warpfit::for_each(warpfit::ragged{offsets, count, total}, ...)"
          : "launch only as many threads as there are items");
}

// That blocks differ, or that fewer of them start sooner, are other findings.
double saved_by_blocks(Variation even, std::uint64_t blocks) {
  even.work.shares.clear();
  even.work.idle_blocks = 0;
  even.work.longest = even.work.chain;
  Variation changed = even.with_blocks(blocks);
  const double fewer =
      std::max(1.0, static_cast<double>(even.residency.blocks) / static_cast<double>(blocks));
  for (double* cost :
       {&changed.speeds.block_start_ns, &changed.speeds.block_turnover_ns, &changed.speeds.warp_turnover_ns})
    *cost *= fewer;
  return even.microseconds() - changed.microseconds();
}

void underfilled(Study& study) {
  const Residency& fit = study.now.residency;
  if (fit.blocks >= fit.wave()) return;
  const auto sms = static_cast<std::uint64_t>(fit.sms);
  const std::string message =
      4 * fit.blocks < 3 * sms
          ? fmt::format("with {}, {} of the {} SMs are idle", count_of(fit.blocks, "block"), sms - fit.blocks,
                        sms)
          : fmt::format("{} blocks fill {:.0f}% of the {} block slots that the GPU has", fit.blocks,
                        100 * blocks_of(study) / static_cast<double>(fit.wave()), fit.wave());
  // Only a block that runs for long, or strides through memory several times, has work to share out.
  constexpr double shortest_microseconds = 2;
  const double strides = study.profile.reads_grid_size ? study.now.work.chain.waits : 0;
  const auto parts =
      static_cast<std::uint64_t>(std::max({1.0, strides, study.block_microseconds / shortest_microseconds}));
  const double by_more = saved_by_blocks(study.now, std::min(fit.wave(), parts * fit.blocks));
  const auto [size, time] = study.regroup(study.now, study.launch.shape.block_threads(), {256, 128, 64, 32});
  const bool can_split = fit.blocks < sms && size != 0 && size < study.launch.shape.block_threads() &&
                         !study.profile.reads_grid_size;
  if (can_split &&
      study.add(study.microseconds - time, FindingId::underfilled, message,
                fmt::format("use smaller blocks, such as {} threads, so that every SM gets some", size)))
    return;
  study.add(by_more, FindingId::underfilled, message,
            study.profile.reads_grid_size
                ? fmt::format("launch at least {} blocks; `warpfit tune` finds the best number", fit.wave())
                : "share each thread's loop among several threads, so that there are more blocks");
}

void tail_wave(Study& study) {
  const Residency& fit = study.now.residency;
  if (const std::uint64_t rest = fit.blocks % fit.wave(); fit.blocks > fit.wave() && rest != 0) {
    if (study.add(saved_by_blocks(study.now, fit.blocks - rest), FindingId::tail_wave,
                  fmt::format("the GPU holds {} of the {} blocks at once, so the last wave runs only {}",
                              fit.wave(), fit.blocks, rest),
                  study.profile.reads_grid_size
                      ? fmt::format("launch {} blocks, or many times as many", fit.blocks - rest)
                      : "make the blocks fit in whole waves, or cut the work into many more, shorter ones"))
      return;
  }
  if (!study.profile.reads_grid_size || fit.blocks < fit.wave()) return;
  Variation in_step = study.now;
  in_step.speeds.drift = 0;
  study.add(
      study.saved_by(in_step), FindingId::tail_wave,
      fmt::format("each block waits for memory {:.0f} times, so the blocks drift apart: DRAM is read out of "
                  "order, and the slowest finish alone",
                  study.now.work.chain.waits),
      "launch enough blocks for a few items per thread, which the GPU starts in order, or call "
      "warpfit::transform");
}

void imbalance(Study& study) {
  const Profile& profile = study.profile;
  if (profile.blocks_counted == 0 || study.has(FindingId::idle_warps)) return;
  Variation even = study.now;
  even.work.shares.clear();
  even.work.longest = even.work.chain = std::min(profile.mean_chain, even.work.chain);
  const bool is_between_blocks = profile.heaviest_share >= 1.5;
  if (!is_between_blocks && !(profile.mean_chain * 1.5 < profile.work.chain)) return;
  study.add(study.saved_by(even), FindingId::imbalance,
            is_between_blocks
                ? fmt::format("the longest block does {:.1f} times the work of the mean block, and the "
                              "other block slots stand empty while it ends",
                              profile.heaviest_share)
                : "a block keeps its slot until its slowest warp ends, long after the others",
            profile.loads_a_length
                ? "share out elements and not arrays: warpfit::for_each and warpfit::reduce do that for "
                  "warpfit::ragged{offsets, count, total}"
                : "start the longest work first, cut it into smaller blocks, or let warps take their next "
                  "item from a counter",
            profile.heaviest_line);
}

void block_start_bound(Study& study) {
  if (study.has(FindingId::partial_warp) || study.has(FindingId::idle_warps)) return;
  Variation unhindered = study.now;
  unhindered.speeds.block_start_ns = 0;
  const int threads = study.launch.shape.block_threads();
  const auto [size, time] = study.regroup(study.now, threads, {256, 512, 1024});
  study.add(
      std::max(study.saved_by(unhindered), study.saved_by(unhindered) > 0 ? study.microseconds - time : 0),
      FindingId::block_start_bound,
      fmt::format("starting {} blocks takes the GPU {}, which is longer than their work",
                  study.now.residency.blocks,
                  format_time(blocks_of(study) * study.now.speeds.block_start_ns / 1e3)),
      size > threads ? fmt::format("use larger blocks, such as {} threads", size)
                     : "give each thread several items, or call warpfit::transform");
}

void launch_bound(Study& study) {
  constexpr std::uint64_t many_launches = 10;
  const double cost = study.now.speeds.launch_microseconds;
  if (study.launch.totals.count < many_launches || 2 * cost < study.microseconds) return;
  study.add(cost, FindingId::launch_bound,
            fmt::format("each of its {} launches costs about {}, which is more than its work",
                        study.launch.totals.count, format_time(cost)),
            "do the rounds inside one kernel, or replay them as a CUDA graph");
}

}  // namespace

void find_shape_losses(Study& study) {
  for (const auto find :
       {partial_warp, idle_warps, underfilled, tail_wave, imbalance, block_start_bound, launch_bound})
    find(study);
}

}  // namespace warpfit
