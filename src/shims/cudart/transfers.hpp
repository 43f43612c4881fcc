#pragma once

#include "shims/cudart/streams.hpp"

// Copies and fills. Each checks its ranges at once, and gives the work that carries it out.
namespace warpfit::cudart {

// A box of bytes; the pitches are those between its rows and between its layers.
struct Box {
  const void* start;
  std::size_t pitch = 0;
  std::size_t layer_pitch = 0;
};

Work prepare_copy(Box to, Box from, cudaExtent extent, cudaMemcpyKind kind);
Work prepare_copy(const cudaMemcpy3DParms& copy);
// With the low `element_bytes` of the value.
Work prepare_fill(Box to, cudaExtent extent, unsigned value, unsigned element_bytes = 1);

}  // namespace warpfit::cudart
