#include "vgpu/launch_progress.hpp"

#include <fmt/format.h>

namespace warpfit::vgpu {

void LaunchProgress::start(const std::string& kernel) {
  ++launches_;
  advance(kernel, 0, 0);
}

void LaunchProgress::advance(const std::string& kernel, std::uint64_t blocks_run, std::uint64_t blocks) {
  constexpr std::chrono::seconds period(1);
  const auto now = std::chrono::steady_clock::now();
  // The time before the first blocks goes into a snapshot, and a launch may be undone and run again.
  if (blocks_run_ == 0 || blocks_run < blocks_run_) started_ = now;
  blocks_run_ = blocks_run;
  if (now - shown_ < period) return;
  shown_ = now;
  std::string text = fmt::format("launch {}, {:.32}", launches_, kernel);
  if (blocks_run != 0 && now - started_ > period) {
    const double share = static_cast<double>(blocks_run) / static_cast<double>(blocks);
    text += fmt::format(", {:.0f}% done, about {:.0f} s left of it", 100 * share,
                        std::chrono::duration<double>(now - started_).count() * (1 - share) / share);
  }
  writer_.set_progress(text);
}

}  // namespace warpfit::vgpu
