// Gives each item the lowest colour that its resources have free. An item that finds none is stuck.
#pragma once

#include "../detail/warp.cuh"
#include "rounds.cuh"

namespace warpfit::detail {

// A resource goes to one bidder a round, so a crowded one would take a round for every few of its items. They
// are dealt into groups instead, and each group has a set of colours to itself. With twice as many items as
// colours, the sets fill up and a pass halves the crowd.
__host__ __device__ inline int groups_for(int degree) {
  constexpr int items_a_group = 2 * colours_a_set;
  return degree < items_a_group ? 1 : degree / items_a_group;
}

// What each lane has left of `free` once the `earlier` lanes that it names have taken their lowest.
__device__ inline colour_set take_turns(colour_set free, unsigned earlier) {
  if (!__any_sync(all_lanes, earlier != 0)) return free;
#pragma unroll
  for (int lane = 0; lane < warp_size - 1; ++lane) {
    const colour_set theirs = __shfl_sync(all_lanes, free, lane);
    if ((earlier >> lane & 1) != 0) free &= ~theirs | (theirs - 1);
  }
  return free;
}

// How far a warp has come in its run. It starts as zeros.
struct alignas(8) cursor {
  int rows_begun;
  unsigned waiting;  // the lanes of the last of those rows whose items are still to do
};

// A warp has a run of consecutive items, and takes a row of them at a time. Those often share resources, and
// would only outbid one another. So they bid as one, and the winners take their colours in order.
template <class Block, class Footprints>
struct first_fit {
  __device__ bool bid(int thread, unsigned round) const {
    const int run = thread / warp_size;
    cursor now = cursors[run];
    while (now.waiting == 0 && now.rows_begun < Block::items) {
      const int item = item_of(run, now.rows_begun++);
      now.waiting = __ballot_sync(
          all_lanes, item < items.lists.count && (first_colour == 0 || colours[item] == uncoloured));
    }
    __syncwarp();
    if (lane_index() == 0) cursors[run] = now;
    if (now.waiting == 0) return false;
    if (!has_own_lane(now.waiting)) return true;

    // No two bids of a warp have the same tag, so the one that wins gives its resource a short name.
    const int item = item_of(run, now.rows_begun - 1);
    const int first = item - lane_index() + __ffs(static_cast<int>(now.waiting)) - 1;
    const int64_t origin = items.lists.offsets[first];
    if (item != first && items.lists.offsets[item + 1] - origin > tags) return true;
    auto tag = static_cast<unsigned>(items.lists.offsets[item] - origin);
    visit(item, group_of(item),
          [&](resource_state& state) { atomicMax(&state.best_bid, ticket_of(run, round) + tag++ % tags); });
    return true;
  }

  __device__ void settle(int thread, unsigned round) const {
    const int run = thread / warp_size;
    const cursor now = cursors[run];
    if (now.waiting == 0) return;
    const int item = item_of(run, now.rows_begun - 1);
    bool has_won = has_own_lane(now.waiting);
    const int group = has_won ? group_of(item) : 0;
    if (has_won) {
      visit(item, group,
            [&](resource_state& state) { has_won &= state.best_bid - ticket_of(run, round) < tags; });
    }
    const colour_set free = free_in_turn(item, group, has_won);
    if (has_won && free != 0) {
      const int colour = lowest_of(free);
      visit(item, group, [&](resource_state& state) { atomicOr(&state.taken, only(colour)); });
      colours[item] = first_colour + group * colours_a_set + colour;
    }
    const unsigned winners = __ballot_sync(all_lanes, has_won);
    const unsigned stuck = __ballot_sync(all_lanes, has_won && free == 0);
    if (lane_index() != 0) return;
    cursors[run].waiting = now.waiting & ~winners;
    if (stuck != 0) atomicAdd(&report->stuck, __popc(stuck));
  }

  __device__ colour_set free_in_turn(int item, int group, bool has_won) const {
    __shared__ unsigned all_sharers[Block::threads / warp_size][tags];
    unsigned* const sharers = all_sharers[warp_index()];
#pragma unroll
    for (int row = 0; row < tags; row += warp_size) sharers[row + lane_index()] = 0;
    __syncwarp();
    colour_set free = palette;
    if (has_won) {
      visit(item, group, [&](resource_state& state) {
        free &= ~state.taken;
        atomicOr(&sharers[state.best_bid % tags], 1U << lane_index());
      });
    }
    __syncwarp();
    unsigned neighbours = 0;
    if (has_won)
      visit(item, group, [&](resource_state& state) { neighbours |= sharers[state.best_bid % tags]; });
    __syncwarp();
    return take_turns(free, neighbours & lanes_up_to(lane_index()) >> 1);
  }

  __device__ static int item_of(int run, int row) {
    return (run * Block::items + row) * warp_size + lane_index();
  }
  __device__ static bool has_own_lane(unsigned lanes) { return (lanes >> lane_index() & 1) != 0; }

  __device__ int group_of(int item) const {
    if (hashed_states == 0) return 0;
    int degree = 0;
    items.visit_contested(item, [&](int resource) { degree = max(degree, degrees[resource]); });
    return static_cast<int>(scramble(scramble(item) + first_colour) % groups_for(degree));
  }

  // Groups past the first share a hashed table. A collision can cost a colour, but cannot hide a conflict.
  template <class Visit>
  __device__ void visit(int item, int group, Visit visit_state) const {
    items.visit_contested(item, [&](int resource) {
      const int64_t at =
          group == 0 ? resource
                     : items.resource_count + int64_t{scramble(scramble(resource) + group) % hashed_states};
      visit_state(states[at]);
    });
  }

  Footprints items;
  const int* degrees;
  resource_state* states;  // one for each resource, then the hashed ones
  unsigned hashed_states;
  int first_colour;
  colour_set palette;
  cursor* cursors;
  int* colours;
  progress* report;
};

}  // namespace warpfit::detail
