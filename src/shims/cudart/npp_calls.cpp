// NPP's calls that return a pointer, which a skipped call cannot give. All others are skipped.
#include "shims/cudart/api.hpp"

namespace warpfit::cudart::npp {
namespace {

using Buffer = void*;

struct Version {
  int major, minor, build;
};

Buffer allocate_image(std::size_t pixel_bytes, int width, int height, int* step) {
  void* image = nullptr;
  std::size_t pitch = 0;
  if (width <= 0 || height <= 0 || step == nullptr) return nullptr;
  cudaMallocPitch(&image, &pitch, pixel_bytes * width, height);
  *step = static_cast<int>(pitch);
  return image;
}

Buffer allocate_signal(std::size_t bytes) {
  void* signal = nullptr;
  cudaMalloc(&signal, bytes);
  return signal;
}

}  // namespace

WARPFIT_EXPORT const Version* nppGetLibVersion() {
  static constexpr Version version{CUDART_VERSION / 1000, 0, 0};
  return &version;
}

WARPFIT_EXPORT void nppiFree(void* image) { cudaFree(image); }
WARPFIT_EXPORT void nppsFree(void* signal) { cudaFree(signal); }

#define WARPFIT_NPP_IMAGE(type, bytes, channels)                                            \
  WARPFIT_EXPORT Buffer nppiMalloc_##type##_C##channels(int width, int height, int* step) { \
    return allocate_image(std::size_t{bytes} * (channels), width, height, step);            \
  }

#define WARPFIT_NPP_TYPE(type, bytes) \
  WARPFIT_NPP_IMAGE(type, bytes, 1)   \
  WARPFIT_NPP_IMAGE(type, bytes, 2)   \
  WARPFIT_NPP_IMAGE(type, bytes, 3)   \
  WARPFIT_NPP_IMAGE(type, bytes, 4)   \
  WARPFIT_EXPORT Buffer nppsMalloc_##type(std::size_t length) { return allocate_signal(length * (bytes)); }

WARPFIT_NPP_TYPE(8s, 1)
WARPFIT_NPP_TYPE(8u, 1)
WARPFIT_NPP_TYPE(16s, 2)
WARPFIT_NPP_TYPE(16u, 2)
WARPFIT_NPP_TYPE(16sc, 4)
WARPFIT_NPP_TYPE(32f, 4)
WARPFIT_NPP_TYPE(32s, 4)
WARPFIT_NPP_TYPE(32u, 4)
WARPFIT_NPP_TYPE(32fc, 8)
WARPFIT_NPP_TYPE(32sc, 8)
WARPFIT_NPP_TYPE(64f, 8)
WARPFIT_NPP_TYPE(64s, 8)
WARPFIT_NPP_TYPE(64fc, 16)
WARPFIT_NPP_TYPE(64sc, 16)

}  // namespace warpfit::cudart::npp
