#pragma once

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <functional>

#include "vgpu/gpu.hpp"

// For the functions that nvcc's generated code calls, which no public header declares.
#define WARPFIT_EXPORT extern "C" __attribute__((visibility("default")))

// The CUDA runtime, as a thin layer over the virtual GPU.
namespace warpfit::cudart {

using namespace vgpu;
using vgpu::require;

inline void require(bool condition, cudaError_t code) { require(condition, static_cast<Status>(code)); }

inline std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

void require_device(int device);

Finding api_error(const std::string& call, const Failure& failure);

// The current device, for a call that puts something there. If the last choice of one failed, the program has
// ignored that.
int device_in_use();

// Runs the body of a call, one call at a time, and keeps its error for cudaGetLastError.
cudaError_t api(const std::function<void()>& body);
// The same for a call of the driver or a library, whose error cudaGetLastError does not see.
cudaError_t foreign_call(const std::function<void()>& body);

}  // namespace warpfit::cudart
