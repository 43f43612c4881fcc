#pragma once

#include <cstdint>
#include <string>

namespace warpfit {

// A timeline shows the start of a longer run.
inline constexpr std::size_t most_activities = 2000;

// One command on the GPU, in microseconds from any start that a run's commands share.
struct Activity {
  enum class Kind : std::uint8_t { kernel, copy_to_device, copy_to_host, copy_on_device, fill, library_call };

  Kind kind = Kind::kernel;
  std::string name{};  // a kernel's symbol, or a library's function
  std::uint64_t stream = 0;
  double start = 0;
  double end = 0;
};

}  // namespace warpfit
