#include "shims/cudart/commands.hpp"

#include "shims/cudart/arrays.hpp"

namespace warpfit::cudart {

Shape shape_of(dim3 grid, dim3 block, std::size_t shared_bytes) {
  return {{grid.x, grid.y, grid.z},
          {block.x, block.y, block.z},
          static_cast<std::uint32_t>(std::min<std::size_t>(shared_bytes, UINT32_MAX))};
}

Copy copy_of(Box to, Box from, Extent extent, cudaMemcpyKind kind) {
  require(static_cast<unsigned>(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  return {to, from, extent, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice,
          kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice};
}

Copy copy_of(const cudaMemcpy3DParms& copy) {
  // With an array on either side, the width and both positions count its elements.
  cudaArray_const_t either = copy.srcArray != nullptr ? copy.srcArray : copy.dstArray;
  const std::size_t element = either != nullptr ? array_at(either).layout.texel_bytes() : 1;
  const Extent extent{copy.extent.width * element, copy.extent.height, copy.extent.depth};
  const auto box = [&](cudaArray_const_t array, const cudaPitchedPtr& whole, cudaPos at) {
    at.x *= element;
    if (array != nullptr) return array_at(array).box(at, extent);
    require(extent.height * extent.depth <= 1 || extent.width <= whole.pitch, cudaErrorInvalidPitchValue);
    require(extent.depth <= 1 || extent.height <= whole.ysize, cudaErrorInvalidPitchValue);
    // It must not run on into the next row or layer.
    require(at.x + extent.width <= whole.pitch);
    require((at.y == 0 && at.z == 0) || at.y + extent.height <= whole.ysize);
    const std::size_t layer = whole.pitch * whole.ysize;
    return Box{address_of(whole.ptr) + at.x + at.y * whole.pitch + at.z * layer, whole.pitch, layer};
  };
  return copy_of(box(copy.dstArray, copy.dstPtr, copy.dstPos), box(copy.srcArray, copy.srcPtr, copy.srcPos),
                 extent, copy.kind);
}

}  // namespace warpfit::cudart
