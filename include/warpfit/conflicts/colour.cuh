// Colours items so that no two of a colour share a resource. Each pass gives fresh colours to what is left.
#pragma once

#include "degrees.cuh"
#include "evict.cuh"
#include "first_fit.cuh"

namespace warpfit::detail {

// No colouring has fewer colours than the highest degree. Larger footprints need more room beyond it.
inline int tight_palette(int degree, int64_t uses, int count) {
  const double spare = tuning::spare_colours_a_resource * degree * uses / count;
  return clamp(degree + std::max<int64_t>(1, static_cast<int64_t>(spare)), 1, colours_a_set);
}

struct pass_result {
  int end_colour;
  bool is_last;
};

template <class Block, class Footprints>
pass_result colour_pass(const Footprints& items, int first_colour, int* colours, int* degrees,
                        progress* report, cudaStream_t stream) {
  const int count = items.lists.count;
  fill_bytes(report, 1, 0, stream);
  const int degree = count_degrees(items, colours, degrees, report, stream);
  const int groups = groups_for(degree);
  const int width = first_colour == 0 ? tight_palette(degree, items.lists.total, count) : colours_a_set;
  const auto end_colour = static_cast<int>(
      checked_size(first_colour + int64_t{groups} * width, "the count of colours", Footprints::most));

  const unsigned hashed_states = groups == 1 ? 0 : clamp(items.lists.total / 4, 1, Footprints::most);
  const int64_t state_count = int64_t{items.resource_count} + hashed_states;
  const auto runs = static_cast<int>(divide_up(count, Block::items * warp_size));
  scratch memory(stream, scratch::room_for<resource_state>(state_count) + scratch::room_for<cursor>(runs));
  auto* const states = memory.take<resource_state>(state_count);
  auto* const cursors = memory.take<cursor>(runs);
  fill_bytes(states, state_count, 0, stream);
  fill_bytes(cursors, runs, 0, stream);

  const first_fit<Block, Footprints> rule{
      items, degrees, states, hashed_states, first_colour, colours_below(width), cursors, colours, report};
  progress now = run_rounds<Block>(rule, runs * warp_size, 1, most_rounds, report, stream);
  if (now.last_busy_round == most_rounds)
    throw error("the footprints are too entangled to colour; split the items");
  if (width < colours_a_set && now.stuck != 0 && now.stuck <= tuning::most_stuck_share * count)
    now = evict<Block>(items, states, width, colours, now, report, stream);
  return {end_colour, now.stuck == 0};
}

// Returns a bound on the colours. Some below it may have no item.
template <class Block, class Footprints>
int colour_items(const Footprints& items, int* colours, cudaStream_t stream) {
  scratch memory(stream, scratch::room_for<progress>(1) + scratch::room_for<int>(items.resource_count));
  auto* const report = memory.take<progress>(1);
  int* const degrees = memory.take<int>(items.resource_count);
  fill_bytes(colours, items.lists.count, uncoloured, stream);
  pass_result pass{0, false};
  while (!pass.is_last) pass = colour_pass<Block>(items, pass.end_colour, colours, degrees, report, stream);
  return pass.end_colour;
}

}  // namespace warpfit::detail
