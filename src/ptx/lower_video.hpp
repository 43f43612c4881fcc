#pragma once

#include "ptx/instance.hpp"

namespace warpfit::ptx {

// The parts of a register that an operand of a video instruction names, as in -a.h1 or a.b3210.
struct VideoSelector {
  int part(int index) const { return parts >> 4 * index & 15; }

  std::uint16_t parts = 0;  // four bits for each, with the last that is written lowest
  std::uint8_t count = 0;   // 0 where it names none
  std::uint8_t bits = 32;   // of each
  std::uint32_t is_negated = 0;
};

bool is_video_instruction(const Spelling& spelling);

// Its inputs become a, b and c, and then the selectors of d, a, b and c as constants.
void lower_video(Builder& builder, Instance& instance, const Statement& statement);

}  // namespace warpfit::ptx
