#pragma once

#include "cpu/block.hpp"

namespace warpfit::checks {

// The number of the reason why a value cannot be trusted, or 0 where it can.
using Doubt = std::uint16_t;

// The doubts about the registers and the local memory of one warp. Both grow as they are needed.
class WarpDoubts {
 public:
  void clear() {
    lanes_.clear();
    local_.clear();
  }

  cpu::Mask lanes(std::uint32_t row) const { return row < lanes_.size() ? lanes_[row] : 0; }
  Doubt at(std::uint32_t row, int lane) const {
    return cpu::has_lane(lanes(row), lane) ? doubts_[row][lane] : 0;
  }

  void trust(std::uint32_t row, cpu::Mask trusted) {
    if (row < lanes_.size()) lanes_[row] &= ~trusted;
  }

  void set(std::uint32_t row, int lane, Doubt doubt) {
    if (doubt == 0) return trust(row, cpu::lane_bit(lane));
    if (row >= lanes_.size()) lanes_.resize(row + 1);
    if (row >= doubts_.size()) doubts_.resize(row + 1);
    lanes_[row] |= cpu::lane_bit(lane);
    doubts_[row][lane] = doubt;
  }

  bool has_local() const { return !local_.empty(); }
  Doubt local(std::uint64_t byte, int lane) const { return byte < local_.size() ? local_[byte][lane] : 0; }

  void set_local(std::uint64_t byte, int lane, Doubt doubt) {
    if (byte >= local_.size() && doubt != 0) local_.resize(byte + 1);
    if (byte < local_.size()) local_[byte][lane] = doubt;
  }

 private:
  std::vector<cpu::Mask> lanes_;  // by row
  std::vector<cpu::PerLane<Doubt>> doubts_;
  std::vector<cpu::PerLane<Doubt>> local_;
};

}  // namespace warpfit::checks
