#pragma once

#include <cupti.h>

namespace warpfit::cupti {

template <class Parameters>
const Parameters& parameters(const CUpti_CallbackData& data) {
  return *static_cast<const Parameters*>(data.functionParams);
}

// Only when the call returns.
inline CUresult result_of(const CUpti_CallbackData& data) {
  return *static_cast<const CUresult*>(data.functionReturnValue);
}

}  // namespace warpfit::cupti
