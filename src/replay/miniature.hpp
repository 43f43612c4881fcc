#pragma once

#include <optional>

#include "replay/layout.hpp"

namespace warpfit {

// A launch cut down to a few blocks. The CPU judges shapes on it, where it could not run the real one dozens
// of times.
struct Miniature {
  // What a shape of the real launch comes to.
  Shape shape_for(Shape shape) const;

  Launch original;  // each has one snapshot
  Launch varied;
  Dim3 real_grid;
  bool has_lower_counts = false;  // or else it only does the first part of the work
};

// With a smaller grid, and with the arguments that count its items lowered to suit. None where that would not
// make it smaller. The buffers keep their size. Each of `halvings` makes the grid smaller still, down to two
// blocks along an axis.
std::optional<Miniature> miniature_of(const Launch& original, const Launch& varied, std::size_t snapshot,
                                      bool strides_over_grid, int halvings);

}  // namespace warpfit
