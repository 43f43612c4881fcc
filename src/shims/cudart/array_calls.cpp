#include <fmt/format.h>

#include "shims/cudart/arrays.hpp"
#include "shims/cudart/commands.hpp"
#include "shims/cudart/handles.hpp"
#include "vgpu/allocation.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

bool is_legal(const cudaExtent& extent, unsigned flags) {
  const auto [width, height, depth] = extent;
  const bool has_layers = (flags & cudaArrayLayered) != 0;
  if (width == 0) return false;
  if ((flags & cudaArrayCubemap) != 0)
    return width == height && width <= widest_layer &&
           (has_layers ? depth != 0 && depth % 6 == 0 : depth == 6);
  if (has_layers) return std::max(width, height) <= widest_layer && depth != 0 && depth <= most_layers;
  if (depth != 0) return height != 0 && std::max({width, height, depth}) <= widest_volume;
  return width <= widest_texture && height <= highest_texture;
}

// The old calls take a run of bytes that goes on from row to row.
Box run_in(cudaArray_const_t handle, std::size_t x, std::size_t y, std::size_t bytes) {
  const exec::Texture& layout = array_at(handle).layout;
  require(x < layout.pitch && y * layout.pitch + x + bytes <= layout.pitch * layout.extent[1]);
  return {layout.address + y * layout.pitch + x};
}

}  // namespace

namespace warpfit::cudart {

Box Array::box(const cudaPos& at, const Extent& taken) const {
  if (at.x + taken.width > layout.pitch || at.y + taken.height > layout.extent[1] ||
      at.z + taken.depth > layout.extent[2])
    throw Failure{
        Status::invalid_value,
        fmt::format("it reaches beyond an array with {} rows of {} bytes", layout.extent[1], layout.pitch),
        "a 2D copy counts its width in bytes, and a 3D copy with an array counts it in elements"};
  const std::size_t layer = layout.pitch * layout.extent[1];
  return {layout.address + at.z * layer + at.y * layout.pitch + at.x, layout.pitch, layer};
}

Array& array_at(cudaArray_const_t handle) { return Handles<Array>::at(handle); }

exec::Texture layout_of(const cudaChannelFormatDesc& format) {
  if (format.f > cudaChannelFormatKindNone) not_covered("a packed or compressed format of texels");
  const bool is_float = format.f == cudaChannelFormatKindFloat;
  require(format.f != cudaChannelFormatKindNone &&
              (format.x == 32 || format.x == 16 || (format.x == 8 && !is_float)) &&
              (format.y == format.x || format.y == 0) && (format.z == format.y || format.z == 0) &&
              format.w == format.z,
          cudaErrorInvalidChannelDescriptor);
  return {.kind = static_cast<exec::Texture::Kind>(format.f),
          .channels = static_cast<std::uint8_t>((format.x + format.y + format.z + format.w) / format.x),
          .channel_bytes = static_cast<std::uint8_t>(format.x / 8)};
}

}  // namespace warpfit::cudart

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t* handle, const cudaChannelFormatDesc* format, cudaExtent extent,
                              unsigned flags) {
  return api([&] {
    require_no_strict_capture();
    device_in_use();
    exec::Texture layout = layout_of(out(format));
    require(handle != nullptr && is_legal(extent, flags));
    const auto at_least_one = [](std::size_t size) {
      return static_cast<std::uint32_t>(std::max<std::size_t>(size, 1));
    };
    layout.extent = {at_least_one(extent.width), at_least_one(extent.height), at_least_one(extent.depth)};
    layout.pitch = extent.width * layout.texel_bytes();
    layout.address = allocate(exec::Placement::device, layout.pitch * layout.extent[1] * layout.extent[2]);
    Handles<Array>::create(handle, {layout, *format, extent, flags});
  });
}

cudaError_t cudaMallocArray(cudaArray_t* handle, const cudaChannelFormatDesc* format, size_t width,
                            size_t height, unsigned flags) {
  return cudaMalloc3DArray(handle, format, {width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t handle) {
  return api([&] {
    if (handle == nullptr) return;
    require_no_strict_capture();
    free_on_host(allocation_to_free(array_at(handle).layout.address, exec::Placement::device,
                                    exec::Placement::device));
    Handles<Array>::destroy(handle);
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags,
                             cudaArray_t handle) {
  return api([&] {
    const Array& array = array_at(handle);
    if (format != nullptr) *format = array.format;
    if (extent != nullptr) *extent = array.extent;
    if (flags != nullptr) *flags = array.flags;
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* format, cudaArray_const_t handle) {
  return api([&] { out(format) = array_at(handle).format; });
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                                     size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return api([&] {
    submit(stream, copy_of(array_at(to).box({x, y, 0}, {width, height}), {address_of(from), pitch},
                           {width, height}, kind));
  });
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                                size_t width, size_t height, cudaMemcpyKind kind) {
  return cudaMemcpy2DToArrayAsync(to, x, y, from, pitch, width, height, kind, synchronously());
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
                                       size_t width, size_t height, cudaMemcpyKind kind,
                                       cudaStream_t stream) {
  return api([&] {
    submit(stream, copy_of({address_of(to), pitch}, array_at(from).box({x, y, 0}, {width, height}),
                           {width, height}, kind));
  });
}

cudaError_t cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
                                  size_t width, size_t height, cudaMemcpyKind kind) {
  return cudaMemcpy2DFromArrayAsync(to, pitch, from, x, y, width, height, kind, synchronously());
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                     size_t from_x, size_t from_y, size_t width, size_t height,
                                     cudaMemcpyKind kind) {
  return api([&] {
    const Extent extent{width, height};
    submit(synchronously(), copy_of(array_at(to).box({to_x, to_y, 0}, extent),
                                    array_at(from).box({from_x, from_y, 0}, extent), extent, kind));
  });
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes,
                              cudaMemcpyKind kind) {
  return api(
      [&] { submit(synchronously(), copy_of(run_in(to, x, y, bytes), {address_of(from)}, {bytes}, kind)); });
}

cudaError_t cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                                cudaMemcpyKind kind) {
  return api(
      [&] { submit(synchronously(), copy_of({address_of(to)}, run_in(from, x, y, bytes), {bytes}, kind)); });
}
