#include "driver/driver.hpp"

#include <dlfcn.h>

#include <array>

namespace warpfit::driver {
namespace {

CUdevice current_device() {
  CUdevice device = 0;
  return WARPFIT_TRY(cuCtxGetDevice, &device) == CUDA_SUCCESS ? device : 0;
}

}  // namespace

DriverError::DriverError(CUresult code, const char* call)
    : Error(
          "{}: {}{}", call, describe(code),
          code == CUDA_ERROR_OUT_OF_MEMORY ? "; free the GPU of other programs, or use a smaller size" : ""),
      code_(code) {}

void* find(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) throw Error("no NVIDIA driver is installed");
  void* const entry = dlsym(library, name);
  if (entry == nullptr) throw Error("the NVIDIA driver lacks {}: update it to one for CUDA 13", name);
  return entry;
}

std::string describe(CUresult code) {
  const char* text = nullptr;
  WARPFIT_TRY(cuGetErrorString, code, &text);
  return text != nullptr ? text : fmt::format("CUDA error {}", static_cast<int>(code));
}

bool is_kernel_fault(CUresult code) {
  return code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_LAUNCH_TIMEOUT ||
         code == CUDA_ERROR_ASSERT || code == CUDA_ERROR_CONTAINED || code == CUDA_ERROR_TENSOR_MEMORY_LEAK ||
         (code >= CUDA_ERROR_HARDWARE_STACK_ERROR && code <= CUDA_ERROR_LAUNCH_FAILED);
}

int attribute(CUdevice_attribute which) {
  int value = 0;
  WARPFIT_CHECK(cuDeviceGetAttribute, &value, which, current_device());
  return value;
}

std::string device_name() {
  std::array<char, 256> name{};
  WARPFIT_CHECK(cuDeviceGetName, name.data(), name.size(), current_device());
  return name.data();
}

std::string device_uuid() {
  CUuuid uuid{};
  WARPFIT_CHECK(cuDeviceGetUuid, &uuid, current_device());
  std::string text = "GPU";
  for (std::size_t index = 0; index < sizeof uuid.bytes; ++index) {
    const bool starts_group = index == 0 || (index >= 4 && index <= 10 && index % 2 == 0);
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[index]));
  }
  return text;
}

int capability() {
  return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

int attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  WARPFIT_CHECK(cuFuncGetAttribute, &value, which, function);
  return value;
}

Resources resources_of(CUfunction function) {
  return {attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
          attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
          attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)};
}

std::vector<Parameter> parameters_of(CUfunction function) {
  std::vector<Parameter> parameters;
  // The driver has no call for the count: the first index past the end fails.
  for (Parameter next; WARPFIT_TRY(cuFuncGetParamInfo, function, parameters.size(), &next.offset,
                                   &next.bytes) == CUDA_SUCCESS;) {
    parameters.push_back(next);
  }
  return parameters;
}

}  // namespace warpfit::driver
