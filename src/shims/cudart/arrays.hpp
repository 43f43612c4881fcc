#pragma once

#include "exec/texture.hpp"
#include "shims/cudart/api.hpp"

namespace warpfit::cudart {

// A CUDA array: a buffer with its rows back to back.
struct Array {
  // Throws Failure where this extent, in bytes, does not lie within it.
  Box box(const cudaPos& at, const Extent& extent) const;

  exec::Texture layout;
  cudaChannelFormatDesc format;
  cudaExtent extent;  // as it was given
  unsigned flags;
};

Array& array_at(cudaArray_const_t handle);

// With only its format filled in.
exec::Texture layout_of(const cudaChannelFormatDesc& format);

// An H100's, in texels.
inline constexpr int widest_texture = 131072;
inline constexpr int highest_texture = 65536;
inline constexpr int widest_layer = 32768;
inline constexpr int widest_volume = 16384;
inline constexpr int most_layers = 2048;
inline constexpr int longest_linear_texture = 1 << 28;

}  // namespace warpfit::cudart
