#pragma once

#include <cupti.h>

#include <string_view>

#include "driver/driver.hpp"

namespace warpfit::cupti {

template <class Parameters>
const Parameters& parameters(const CUpti_CallbackData& data) {
  return *static_cast<const Parameters*>(data.functionParams);
}

// Only when the call returns.
inline CUresult result_of(const CUpti_CallbackData& data) {
  return *static_cast<const CUresult*>(data.functionReturnValue);
}

// Without the suffixes of its version and of the per-thread default stream.
inline std::string_view plain_name(const CUpti_CallbackData& data) {
  const std::string_view name = data.functionName;
  return name.substr(0, name.find('_'));
}

inline bool is_on_gpu(CUdeviceptr address) {
  unsigned type = 0;
  return WARPFIT_TRY(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) ==
             CUDA_SUCCESS &&
         type == CU_MEMORYTYPE_DEVICE;
}

// Set while a thread calls the driver for warpfit, so that those calls are not taken for the program's.
inline thread_local bool making_own_calls = false;

}  // namespace warpfit::cupti
