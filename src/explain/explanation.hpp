#pragma once

#include "core/launch.hpp"
#include "core/profile.hpp"

namespace warpfit {

// A cause of lost time. A finding with no file is the launch's own, and not of a line of the kernel.
struct Loss {
  Finding finding;
  double microseconds;  // of one launch; losses overlap, so they do not add up
};

struct Explanation {
  Profile profile;
  Residency residency;
  Prediction prediction;
  double microseconds;         // the known time of one launch, or else the predicted
  std::vector<Loss> losses{};  // the largest first
  std::string_view limit{};    // the longest resource, where no loss accounts for much of the time
  bool is_of_library = false;
};

// A loss is what the model saves with one cause taken away. Where the time is known, it is scaled to that.
Explanation explain(const Device& device, const Launch& launch, Profile profile,
                    double known_microseconds = 0);

// For a kernel with no PTX, from its shape and its time on the GPU. Each loss is the most that it can be.
Explanation explain_from_time(const Device& device, const Launch& launch, double microseconds);

// Where the kernel is a library's, keeps only the losses that its caller can mend.
void spare_library_kernel(Explanation& explanation, const Launch& launch,
                          const std::vector<std::string>& library_roots);

// The losses of `before` that `after` has mostly got rid of, or else the one that gave most of its gain.
std::vector<Loss> losses_fixed(const Explanation& before, const Explanation& after);

}  // namespace warpfit
