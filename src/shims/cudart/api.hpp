#pragma once

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <functional>
#include <string>

// For the functions that nvcc's generated code calls, which no public header declares.
#define WARPFIT_EXPORT extern "C" __attribute__((visibility("default")))

// A CUDA runtime with no GPU behind it. All work is done at once, in the order in which it is given.
namespace warpfit::cudart {

// Thrown to make the call in hand return this code.
struct Failure {
  cudaError_t code;
};

inline void require(bool condition, cudaError_t code = cudaErrorInvalidValue) {
  if (!condition) throw Failure{code};
}

template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

// Runs the body of a call, one call at a time, and keeps its error for cudaGetLastError.
cudaError_t api(const std::function<void()>& body);

// Ends the program, with a report that names what is missing.
[[noreturn]] void not_covered(const std::string& what);

}  // namespace warpfit::cudart
