#include <cstring>

#include "shims/cudart/arrays.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

std::map<std::uint64_t, cudaResourceDesc>& resources_by_object() {
  static auto* const resources = new std::map<std::uint64_t, cudaResourceDesc>;
  return *resources;
}

// In CUDA 12 the struct ends there.
void copy_resource(cudaResourceDesc& to, const cudaResourceDesc& from) {
  std::memcpy(&to, &from, offsetof(cudaResourceDesc, res) + sizeof from.res.pitch2D);
}

void require_start(const void* data) {
  const exec::Allocation* const allocation = gpu().memory.holding(address_of(data));
  if (allocation == nullptr)
    throw Failure{Status::invalid_value, "its memory is not the device's",
                  "pass a pointer from cudaMalloc or cudaMallocPitch"};
  if (address_of(data) % 512 != 0)
    throw Failure{Status::invalid_value, "its memory does not start at a multiple of textureAlignment",
                  "pass the start of the buffer, and add the offset to the coordinates"};
}

exec::Texture texels_of(const cudaResourceDesc& resource) {
  if (resource.resType == cudaResourceTypeArray) return array_at(resource.res.array.array).layout;
  if (resource.resType == cudaResourceTypeMipmappedArray) not_covered("mipmaps");
  if (resource.resType == cudaResourceTypeLinear) {
    const auto& [data, format, bytes] = resource.res.linear;
    exec::Texture layout = layout_of(format);
    require_start(data);
    require(bytes / layout.texel_bytes() - 1 < longest_linear_texture);
    layout.address = address_of(data);
    layout.extent[0] = static_cast<std::uint32_t>(bytes / layout.texel_bytes());
    return layout;
  }
  require(resource.resType == cudaResourceTypePitch2D);
  const auto& [data, format, width, height, pitch] = resource.res.pitch2D;
  exec::Texture layout = layout_of(format);
  require_start(data);
  if (pitch % 32 != 0)
    throw Failure{Status::invalid_value, "its pitch is not a multiple of texturePitchAlignment",
                  "allocate the rows with cudaMallocPitch"};
  require(width - 1 < widest_texture && height - 1 < highest_texture &&
          width * layout.texel_bytes() <= pitch);
  std::tie(layout.address, layout.pitch) = std::pair(address_of(data), pitch);
  layout.extent = {static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height), 1};
  return layout;
}

void set_sampling(const cudaTextureDesc& how, exec::Texture& texture) {
  if (how.sRGB != 0 || how.seamlessCubemap != 0) not_covered("sRGB or seamless textures");
  const bool is_float = texture.kind == exec::Texture::Kind::floating;
  texture.has_normalized_coordinates = how.normalizedCoords != 0 ? 1 : 0;
  texture.reads_normalized = how.readMode == cudaReadModeNormalizedFloat ? 1 : 0;
  texture.filters = how.filterMode == cudaFilterModeLinear ? 1 : 0;
  require(texture.filters == 0 || is_float || (texture.reads_normalized != 0 && texture.channel_bytes < 4),
          cudaErrorInvalidFilterSetting);
  require(texture.reads_normalized == 0 || texture.channel_bytes < 4, cudaErrorInvalidNormSetting);
  if (is_float) texture.reads_normalized = 0;
  for (int axis = 0; axis < 3; ++axis)
    texture.addressing[axis] = static_cast<exec::Texture::Addressing>(how.addressMode[axis]);
  texture.set_border(std::to_array(how.borderColor));
}

std::uint64_t new_object(const exec::Texture& texture, const cudaResourceDesc& resource) {
  exec::Allocation& object = gpu().memory.allocate(exec::Placement::device, sizeof texture);
  std::memcpy(object.data, &texture, sizeof texture);
  object.written.mark(0, object.bytes);
  object.device = device_in_use();
  copy_resource(resources_by_object()[object.address], resource);
  return object.address;
}

cudaError_t destroy_object(std::uint64_t object) {
  return api([&] {
    if (resources_by_object().erase(object) == 0) return;
    // Launches that a host function holds up still need it.
    gpu().queue.wait_for(gpu().context().all_work);
    if (exec::Allocation* const allocation = gpu().memory.holding(object)) gpu().memory.release(*allocation);
  });
}

cudaError_t describe_object(cudaResourceDesc* resource, std::uint64_t object) {
  return api([&] {
    require(resources_by_object().contains(object));
    copy_resource(out(resource), resources_by_object()[object]);
  });
}

}  // namespace

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* object, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* how, const cudaResourceViewDesc* view) {
  return api([&] {
    if (view != nullptr) not_covered("a view of a texture");
    exec::Texture texture = texels_of(out(resource));
    cudaTextureDesc wanted = out(how);
    // An index beyond linear memory gives zeros.
    if (resource->resType == cudaResourceTypeLinear) {
      wanted = {};
      wanted.addressMode[0] = cudaAddressModeBorder;
      wanted.readMode = how->readMode;
    }
    set_sampling(wanted, texture);
    out(object) = new_object(texture, *resource);
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* object, const cudaResourceDesc* resource) {
  return api([&] {
    require(out(resource).resType == cudaResourceTypeArray);
    out(object) = new_object(array_at(resource->res.array.array).layout, *resource);
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object) { return destroy_object(object); }

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t object) { return destroy_object(object); }

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource, cudaTextureObject_t object) {
  return describe_object(resource, object);
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource, cudaSurfaceObject_t object) {
  return describe_object(resource, object);
}
