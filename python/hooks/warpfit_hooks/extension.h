// Every file of a PyTorch extension starts with this. It stands in for PyTorch's CUDA headers, since a tensor
// on the virtual device is one on the CPU.
#pragma once

#include <Python.h>

#include <ATen/core/TensorBase.h>
#include <c10/core/DeviceGuard.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

#define is_cuda is_cpu
#define kCUDA kCPU

#define C10_CUDA_CHECK(call)                                                                      \
  do {                                                                                            \
    const cudaError_t warpfit_error = (call);                                                     \
    TORCH_CHECK(warpfit_error == cudaSuccess, "CUDA error: ", cudaGetErrorString(warpfit_error)); \
  } while (false)
#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())

namespace c10::cuda {

struct CUDAStream {
  cudaStream_t handle;

  operator cudaStream_t() const { return handle; }
  cudaStream_t stream() const { return handle; }
  void synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(handle)); }
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex /*device*/ = -1) {
  const PyGILState_STATE lock = PyGILState_Ensure();
  PyObject* const core = PyImport_ImportModule("torch._C");
  PyObject* const handle = PyObject_CallMethod(core, "_cuda_getCurrentRawStream", "i", 0);
  const CUDAStream stream{static_cast<cudaStream_t>(PyLong_AsVoidPtr(handle))};
  Py_DECREF(handle);
  Py_DECREF(core);
  PyGILState_Release(lock);
  return stream;
}

inline CUDAStream getDefaultCUDAStream(DeviceIndex /*device*/ = -1) { return {nullptr}; }

// There is one device.
struct CUDAGuard {
  template <class... Arguments>
  explicit CUDAGuard(const Arguments&... /*device*/) {}
};
using OptionalCUDAGuard = CUDAGuard;

inline cudaDeviceProp* getCurrentDeviceProperties() {
  static cudaDeviceProp properties;
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, 0));
  return &properties;
}

}  // namespace c10::cuda

namespace at::cuda {
using namespace c10::cuda;
}
