#include "driver/textures.hpp"

#include <cstring>

namespace warpfit::driver {
namespace {

template <class Description>
Argument to_bytes(const Description& description) {
  Argument bytes(sizeof description);
  std::memcpy(bytes.data(), &description, sizeof description);
  return bytes;
}

template <class Description>
Description from_bytes(const Argument& bytes) {
  Description description;
  if (bytes.size() != sizeof description) throw Error("the description of its texture is damaged");
  std::memcpy(&description, bytes.data(), sizeof description);
  return description;
}

std::size_t channel_bytes(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8: return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF: return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT: return 4;
    default: throw Error("its texture has a packed or compressed format");
  }
}

CUDA_ARRAY3D_DESCRIPTOR layout_of(CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR layout;
  WARPFIT_CHECK(cuArray3DGetDescriptor, &layout, array);
  return layout;
}

// With its extent set, and neither of its ends.
CUDA_MEMCPY3D whole_copy_of(CUarray array) {
  const CUDA_ARRAY3D_DESCRIPTOR layout = layout_of(array);
  CUDA_MEMCPY3D copy{};  // NOLINT(bugprone-invalid-enum-default-initialization): the caller sets both ends
  copy.srcPitch = copy.dstPitch = copy.WidthInBytes =
      layout.Width * layout.NumChannels * channel_bytes(layout.Format);
  copy.srcHeight = copy.dstHeight = copy.Height = std::max<std::size_t>(layout.Height, 1);
  copy.Depth = std::max<std::size_t>(layout.Depth, 1);
  return copy;
}

}  // namespace

SavedTexture save_texture(CUtexObject object, std::size_t argument) {
  CUDA_RESOURCE_DESC resource{};
  CUDA_TEXTURE_DESC sampling{};
  WARPFIT_CHECK(cuTexObjectGetResourceDesc, &resource, object);
  WARPFIT_CHECK(cuTexObjectGetTextureDesc, &sampling, object);
  SavedTexture saved{{argument, to_bytes(resource), to_bytes(sampling)}};
  if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) throw Error("its texture has mipmaps");
  if (resource.resType != CU_RESOURCE_TYPE_ARRAY) {
    saved.texture.texels = resource.resType == CU_RESOURCE_TYPE_LINEAR ? resource.res.linear.devPtr
                                                                       : resource.res.pitch2D.devPtr;
    return saved;
  }
  CUarray array = resource.res.array.hArray;
  CUDA_MEMCPY3D copy = whole_copy_of(array);
  saved.stand_in_bytes = copy.WidthInBytes * copy.Height * copy.Depth;
  saved.stand_in = Memory::on_device(saved.stand_in_bytes);
  saved.texture.array = to_bytes(layout_of(array));
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = array;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = saved.texture.texels = saved.stand_in.address();
  WARPFIT_CHECK(cuMemcpy3D, &copy);
  return saved;
}

RestoredTexture::RestoredTexture(const Texture& texture) : texels_(texture.texels) {
  auto resource = from_bytes<CUDA_RESOURCE_DESC>(texture.resource);
  const auto sampling = from_bytes<CUDA_TEXTURE_DESC>(texture.sampling);
  if (resource.resType != CU_RESOURCE_TYPE_LINEAR && resource.resType != CU_RESOURCE_TYPE_PITCH2D) {
    const auto layout = from_bytes<CUDA_ARRAY3D_DESCRIPTOR>(texture.array);
    WARPFIT_CHECK(cuArray3DCreate, &resource.res.array.hArray, &layout);
    array_.reset(resource.res.array.hArray, [](CUarray array) { WARPFIT_TRY(cuArrayDestroy, array); });
  }
  WARPFIT_CHECK(cuTexObjectCreate, &handle_, &resource, &sampling, nullptr);
  owner_ =
      std::shared_ptr<void>(nullptr, [handle = handle_](void*) { WARPFIT_TRY(cuTexObjectDestroy, handle); });
}

void RestoredTexture::load_texels() const {
  if (!array_) return;
  CUDA_MEMCPY3D copy = whole_copy_of(array_.get());
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = texels_;
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.dstArray = array_.get();
  WARPFIT_CHECK(cuMemcpy3D, &copy);
}

}  // namespace warpfit::driver
