// nvJitLink, as the driver's linker. NVRTC gives PTX in the place of LTO IR, so all inputs are PTX.
#include <cstring>

#include "shims/cudart/driver.hpp"

namespace warpfit::cudart::nvjitlink {
namespace {

int result_of(CUresult result) {
  constexpr int invalid_input = 3;
  return result == CUDA_SUCCESS ? 0 : invalid_input;
}

// Either of the two may be null.
int give_linked(CUlinkState link, void* code, std::size_t* size) {
  void* linked = nullptr;
  std::size_t bytes = 0;
  const CUresult result = cuLinkComplete(link, &linked, &bytes);
  if (code != nullptr && result == CUDA_SUCCESS) std::memcpy(code, linked, bytes);
  if (size != nullptr) *size = bytes;
  return result_of(result);
}

}  // namespace

WARPFIT_EXPORT int nvJitLinkVersion(unsigned* major, unsigned* minor) {
  return result_of(as_driver(foreign_call([&] {
    out(major) = CUDA_VERSION / 1000;
    out(minor) = CUDA_VERSION % 1000 / 10;
  })));
}

WARPFIT_EXPORT int nvJitLinkCreate(CUlinkState* link, unsigned /*count*/, const char** /*options*/) {
  return result_of(cuLinkCreate(0, nullptr, nullptr, link));
}

WARPFIT_EXPORT int nvJitLinkDestroy(CUlinkState* link) {
  return result_of(cuLinkDestroy(link != nullptr ? std::exchange(*link, nullptr) : nullptr));
}

WARPFIT_EXPORT int nvJitLinkAddData(CUlinkState link, int /*type*/, void* data, std::size_t bytes,
                                    const char* name) {
  return result_of(cuLinkAddData(link, CU_JIT_INPUT_PTX, data, bytes, name, 0, nullptr, nullptr));
}

WARPFIT_EXPORT int nvJitLinkAddFile(CUlinkState link, int /*type*/, const char* file) {
  return result_of(cuLinkAddFile(link, CU_JIT_INPUT_PTX, file, 0, nullptr, nullptr));
}

WARPFIT_EXPORT int nvJitLinkComplete(CUlinkState link) { return give_linked(link, nullptr, nullptr); }

#define WARPFIT_NVJITLINK_CODE(name)                                                                 \
  WARPFIT_EXPORT int name(CUlinkState link, void* code) { return give_linked(link, code, nullptr); } \
  WARPFIT_EXPORT int name##Size(CUlinkState link, std::size_t* bytes) {                              \
    return give_linked(link, nullptr, bytes);                                                        \
  }

WARPFIT_NVJITLINK_CODE(nvJitLinkGetLinkedCubin)
WARPFIT_NVJITLINK_CODE(nvJitLinkGetLinkedPtx)

#define WARPFIT_NVJITLINK_LOG(name)                                          \
  WARPFIT_EXPORT int name(CUlinkState /*link*/, char* /*log*/) { return 0; } \
  WARPFIT_EXPORT int name##Size(CUlinkState /*link*/, std::size_t* bytes) {  \
    return result_of(as_driver(foreign_call([&] { out(bytes) = 0; })));      \
  }

WARPFIT_NVJITLINK_LOG(nvJitLinkGetErrorLog)
WARPFIT_NVJITLINK_LOG(nvJitLinkGetInfoLog)

}  // namespace warpfit::cudart::nvjitlink
