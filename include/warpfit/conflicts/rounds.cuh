// Colouring goes in rounds. Items bid for resources, and one that holds all it bid for may change them.
// The highest ticket wins, whichever thread comes first, so the outcome is the same for any launch.
#pragma once

#include "../detail/cooperative.cuh"
#include "progress.cuh"

namespace warpfit::detail {

using colour_set = unsigned long long;
using ticket = unsigned long long;

inline constexpr int colours_a_set = 64;

__device__ inline colour_set only(int colour) { return colour_set{1} << colour; }
__device__ inline int lowest_of(colour_set colours) { return __ffsll(static_cast<long long>(colours)) - 1; }
inline colour_set colours_below(int count) { return ~colour_set{0} >> (colours_a_set - count); }

// Both halves lie in one sector, which a bid then fetches once.
struct alignas(16) resource_state {
  colour_set taken;
  ticket best_bid;
};

// One to one, as each step can be undone.
__device__ inline unsigned scramble(unsigned bits) {
  constexpr unsigned golden_ratio = 0x9e3779b1;
  bits = (bits ^ bits >> 16) * golden_ratio;
  bits = (bits ^ bits >> 15) * golden_ratio;
  return bits ^ bits >> 16;
}

// A bidder may add a number below this to its ticket, and changes no outcome by that.
inline constexpr int tags = 256;
// What a ticket has room for, less those of eviction.
inline constexpr unsigned most_rounds = (1 << 24) - 1 - tuning::most_eviction_rounds;

// Later rounds outbid earlier ones, so bids are never cleared. By index, a rope would be one long wait. Each
// round draws anew, so that no bidder always loses.
__device__ inline ticket ticket_of(unsigned bidder, unsigned round) {
  return (ticket{round} << 32 | scramble(bidder + scramble(round))) * tags;
}

// A rule has bid(thread, round), which says whether it has work left, and settle(thread, round).
template <class Block, class Rule>
__global__ __launch_bounds__(Block::threads) void rounds_kernel(Rule rule, int threads, unsigned first_round,
                                                                unsigned last_round, progress* report) {
  for (unsigned round = first_round; round <= last_round; ++round) {
    bool is_busy = false;
    for (int64_t thread = grid_thread(); thread < threads; thread += grid_threads())
      is_busy |= rule.bid(static_cast<int>(thread), round);
    if (__syncthreads_or(is_busy) && threadIdx.x == 0) atomicMax(&report->last_busy_round, round);
    wait_for_grid();
    if (report->last_busy_round != round) return;
    for (int64_t thread = grid_thread(); thread < threads; thread += grid_threads())
      rule.settle(static_cast<int>(thread), round);
    wait_for_grid();
  }
}

// Stops early once nobody bids.
template <class Block, class Rule>
progress run_rounds(const Rule& rule, int threads, unsigned first_round, unsigned last_round,
                    progress* report, cudaStream_t stream) {
  launch_together<Block::threads>(rounds_kernel<Block, Rule>, threads, stream, rule, threads, first_round,
                                  last_round, report);
  return wait_for(report, stream);
}

}  // namespace warpfit::detail
