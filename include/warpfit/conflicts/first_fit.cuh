// Gives each item the lowest colour that its resources have free. An item that finds none is stuck.
#pragma once

#include "rounds.cuh"

namespace warpfit::detail {

// A resource hands out one colour a round, so a crowded one would take as many rounds as it has items. Its
// items are dealt into groups instead, and each group has a set of colours to itself. With twice as many
// items as colours, the sets fill up and a pass halves the crowd.
__host__ __device__ inline int groups_for(int degree) {
  constexpr int items_a_group = 2 * colours_a_set;
  return degree < items_a_group ? 1 : degree / items_a_group;
}

// A bidder is a run of consecutive items, which it colours in order. Those often share resources, and would
// only outbid one another.
template <int RunLength, class Footprints>
struct first_fit {
  __device__ bool bid(int run, unsigned round) const {
    int item = run * RunLength + done[run];
    int stuck = 0;
    for (; item < end_of(run); ++item) {
      if (first_colour != 0 && colours[item] != uncoloured) continue;
      const int group = group_of(item);
      if (free_colours(item, group) != 0) {
        visit(item, group,
              [&](resource_state& state) { atomicMax(&state.best_bid, ticket_of(item, round)); });
        break;
      }
      ++stuck;
    }
    done[run] = item - run * RunLength;
    if (stuck != 0) atomicAdd(&report->stuck, stuck);
    return item < end_of(run);
  }

  __device__ void settle(int run, unsigned round) const {
    const int item = run * RunLength + done[run];
    if (item == end_of(run)) return;
    const int group = group_of(item);
    bool has_won = true;
    visit(item, group, [&](resource_state& state) { has_won &= state.best_bid == ticket_of(item, round); });
    if (!has_won) return;
    const int colour = lowest_of(free_colours(item, group));
    visit(item, group, [&](resource_state& state) { state.taken |= only(colour); });
    colours[item] = first_colour + group * colours_a_set + colour;
    ++done[run];
  }

  __device__ int end_of(int run) const { return min((run + 1) * RunLength, items.lists.count); }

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

  __device__ colour_set free_colours(int item, int group) const {
    colour_set free = palette;
    visit(item, group, [&](resource_state& state) { free &= ~state.taken; });
    return free;
  }

  Footprints items;
  const int* degrees;
  resource_state* states;  // one for each resource, then the hashed ones
  unsigned hashed_states;
  int first_colour;
  colour_set palette;
  int* done;  // by each run
  int* colours;
  progress* report;
};

}  // namespace warpfit::detail
