// Out of order, first fit needs up to half as many colours again as in order, for the sake of a few items.
// So the palette is kept tight, and a stuck item takes a colour from a neighbour, which then looks for
// another. Most such walks end within a few steps.
#pragma once

#include "../for_each.cuh"
#include "rounds.cuh"

namespace warpfit::detail {

inline constexpr int nobody = -1;

struct alignas(8) walker {
  int item;
  int lost_colour;  // taking it straight back would undo the last step
};

template <class Footprints>
struct eviction {
  struct step {
    int colour;
    int victim;
  };

  // Before the rounds, each item enters itself as the owner of its colour, or as a walker.
  __device__ void operator()(int item) const {
    const int colour = colours[item];
    if (colour == uncoloured) {
      walkers[atomicAdd(&report->walkers, 1)] = {item, uncoloured};
    } else {
      items.visit_contested(item, [&](int resource) { owner(resource, colour) = item; });
    }
  }

  __device__ bool bid(int index, unsigned round) const {
    const walker self = walkers[index];
    if (self.item == nobody) return false;
    // By item, since walkers are listed in no set order.
    const ticket mine = ticket_of(self.item, round);
    const step next = choose(self, mine);
    if (next.colour == uncoloured) return false;
    const auto bid_for = [&](int resource) { atomicMax(&states[resource].best_bid, mine); };
    items.visit_contested(self.item, bid_for);
    if (next.victim != nobody) items.visit_contested(next.victim, bid_for);
    return true;
  }

  __device__ void settle(int index, unsigned round) const {
    const walker self = walkers[index];
    const ticket mine = ticket_of(self.item, round);
    if (self.item == nobody || !holds(self.item, mine)) return;
    // Nobody else can have changed what it holds, so this is the step that it bid for.
    const step next = choose(self, mine);
    if (next.victim == nobody) {
      atomicSub(&report->stuck, 1);
    } else {
      if (!holds(next.victim, mine)) return;
      items.visit_contested(next.victim, [&](int resource) { states[resource].taken &= ~only(next.colour); });
      colours[next.victim] = uncoloured;
    }
    items.visit_contested(self.item, [&](int resource) {
      states[resource].taken |= only(next.colour);
      owner(resource, next.colour) = self.item;
    });
    colours[self.item] = next.colour;
    walkers[index] = {next.victim, next.colour};
  }

  // A free colour, or else any that only one of the item's resources has taken.
  __device__ step choose(walker self, ticket mine) const {
    colour_set taken = 0;
    colour_set taken_twice = 0;
    items.visit_contested(self.item, [&](int resource) {
      taken_twice |= taken & states[resource].taken;
      taken |= states[resource].taken;
    });
    if (taken != palette) return {lowest_of(~taken), nobody};
    colour_set choices = taken & ~taken_twice;
    if (choices == 0) return {uncoloured, nobody};
    if (self.lost_colour != uncoloured && choices != only(self.lost_colour))
      choices &= ~only(self.lost_colour);
    for (unsigned skip = scramble(static_cast<unsigned>(mine / tags)) % __popcll(choices); skip > 0; --skip)
      choices &= choices - 1;
    step next{lowest_of(choices), nobody};
    items.visit_contested(self.item, [&](int resource) {
      if (states[resource].taken & only(next.colour)) next.victim = owner(resource, next.colour);
    });
    return next;
  }

  __device__ bool holds(int item, ticket mine) const {
    bool holds_all = true;
    items.visit_contested(item, [&](int resource) { holds_all &= states[resource].best_bid == mine; });
    return holds_all;
  }

  __device__ int& owner(int resource, int colour) const { return owners[int64_t{resource} * width + colour]; }

  Footprints items;
  resource_state* states;
  int width;
  colour_set palette;
  int* owners;  // written only where the colour is taken
  walker* walkers;
  int* colours;
  progress* report;
};

// Carries on from a first fit into the `width` lowest colours.
template <class Block, class Footprints>
progress evict(const Footprints& items, resource_state* states, int width, int* colours,
               const progress& before, progress* report, cudaStream_t stream) {
  const int64_t entries = int64_t{items.resource_count} * width;
  scratch memory(stream, scratch::room_for<int>(entries) + scratch::room_for<walker>(before.stuck));
  int* const owners = memory.take<int>(entries);
  const eviction<Footprints> rule{
      items, states, width, colours_below(width), owners, memory.take<walker>(before.stuck), colours, report};
  for_each(items.lists.count, rule, stream);
  return run_rounds<Block>(rule, before.stuck, before.last_busy_round + 1,
                           before.last_busy_round + tuning::most_eviction_rounds, report, stream);
}

}  // namespace warpfit::detail
