#pragma once

#include "exec/floats.hpp"

// What `widen` and `narrow` give for f16 and bf16 when rounding to nearest, in a form that vectorises.
namespace warpfit::exec {

inline constexpr U32 single_infinity = 0x7f800000;
inline constexpr U32 short_nan = 0x7fff;

struct Half {
  // Of the low 16 bits.
  static float read(U32 bits) {
    const U32 size = (bits & 0x7fff) << 13;
    constexpr U32 rebias = (127 - 15) << 23;
    // A subnormal is read as if it had a leading 1, which is then taken off.
    const U32 magnitude = size >= 0x7c00 << 13 ? size | single_infinity
                          : size >= 0x400 << 13
                              ? size + rebias
                              : to_word(std::bit_cast<float>(size + rebias + (1 << 23)) - 0x1p-14F);
    return std::bit_cast<float>(magnitude | (bits & 0x8000) << 16);
  }

  static U32 write(float value) {
    const U32 size = to_word(value) & 0x7fffffff;
    constexpr U32 rebias = (127 - 15) << 23;
    // The last bit of 0.5 is the step of the subnormals, so the sum rounds to that.
    const U32 magnitude = size >= to_word(0x1p16F) ? 0x7c00
                          : size >= to_word(0x1p-14F)
                              ? (size - rebias + 0xfff + (size >> 13 & 1)) >> 13
                              : to_word(std::bit_cast<float>(size) + 0.5F) - to_word(0.5F);
    return size > single_infinity ? short_nan : magnitude | (to_word(value) >> 16 & 0x8000);
  }
};

struct Bfloat {
  static float read(U32 bits) { return std::bit_cast<float>(bits << 16); }

  static U32 write(float value) {
    const U32 bits = to_word(value);
    return (bits & 0x7fffffff) > single_infinity ? short_nan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

inline bool has_no_modifier(const Mode& mode) {
  return mode.rounding == Rounding::nearest && !mode.flushes && !mode.saturates && !mode.rectifies;
}

}  // namespace warpfit::exec
