#include "vgpu/sampling.hpp"

#include <algorithm>

namespace warpfit::vgpu {

std::uint64_t Sampling::allowance_for(const Launch& launch) {
  // A short kernel that follows a long one may well prepare the data of the next.
  constexpr std::uint64_t least_for_a_new_site = 5'000'000;
  if (!is_on_) return UINT64_MAX;
  return sites_.emplace(launch.symbol, launch.site).second ? std::max(left_, least_for_a_new_site) : left_;
}

void Sampling::spend(std::uint64_t warp_instructions) {
  // Setting a launch up takes the executor as long as this many instructions.
  constexpr std::uint64_t overhead = 2000;
  left_ -= std::min(left_, warp_instructions + overhead);
}

bool Sampling::note_launch_after_incomplete_readback() {
  constexpr std::uint64_t most_launches = 100'000;
  return is_on_ && ++launches_after_readback_ > most_launches;
}

bool fits(std::uint64_t allowance, std::uint64_t warp_instructions, std::uint64_t blocks_run,
          std::uint64_t blocks) {
  // The first blocks may be the longest, so they alone decide nothing.
  if (blocks_run == 0 || warp_instructions < allowance / 16) return true;
  return __uint128_t{warp_instructions} * blocks / blocks_run <= allowance;
}

}  // namespace warpfit::vgpu
