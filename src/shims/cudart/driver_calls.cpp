// The calls of the driver API on devices, contexts, streams and events.
#include <algorithm>
#include <cstdio>

#include "shims/cudart/driver.hpp"
#include "shims/cudart/handles.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

// It has no destructor, since exit handlers may still use it.
struct ContextStack {
  std::array<CUcontext, 64> below{};
  std::size_t depth = 0;
};

thread_local ContextStack context_stack;

#define WARPFIT_NAME(code) std::pair(code, #code)

constexpr std::array result_names{WARPFIT_NAME(CUDA_SUCCESS),
                                  WARPFIT_NAME(CUDA_ERROR_INVALID_VALUE),
                                  WARPFIT_NAME(CUDA_ERROR_OUT_OF_MEMORY),
                                  WARPFIT_NAME(CUDA_ERROR_NOT_INITIALIZED),
                                  WARPFIT_NAME(CUDA_ERROR_INVALID_DEVICE),
                                  WARPFIT_NAME(CUDA_ERROR_INVALID_CONTEXT),
                                  WARPFIT_NAME(CUDA_ERROR_FILE_NOT_FOUND),
                                  WARPFIT_NAME(CUDA_ERROR_INVALID_HANDLE),
                                  WARPFIT_NAME(CUDA_ERROR_NOT_FOUND),
                                  WARPFIT_NAME(CUDA_ERROR_NOT_READY),
                                  WARPFIT_NAME(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES),
                                  WARPFIT_NAME(CUDA_ERROR_ASSERT),
                                  WARPFIT_NAME(CUDA_ERROR_LAUNCH_FAILED),
                                  WARPFIT_NAME(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE),
                                  WARPFIT_NAME(CUDA_ERROR_NOT_PERMITTED),
                                  WARPFIT_NAME(CUDA_ERROR_NOT_SUPPORTED),
                                  WARPFIT_NAME(CUDA_ERROR_INVALID_CLUSTER_SIZE),
                                  WARPFIT_NAME(CUDA_ERROR_UNKNOWN)};

}  // namespace

// Programs print the name unseen, so a code that has none here still gets one.
CUresult cuGetErrorName(CUresult result, const char** name) {
  const auto* const found =
      std::ranges::find(result_names, result, [](const auto& each) { return each.first; });
  *name = (found != result_names.end() ? *found : result_names.back()).second;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char** text) {
  *text = cudaGetErrorString(static_cast<cudaError_t>(result));
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  return as_driver(foreign_call([&] { require(flags == 0); }));
}

CUresult cuDriverGetVersion(int* version) { return as_driver(cudaDriverGetVersion(version)); }

CUresult cuDeviceGetCount(int* count) { return as_driver(cudaGetDeviceCount(count)); }

CUresult cuDeviceGet(CUdevice* device, int number) {
  return as_driver(foreign_call([&] {
    require_device(number);
    out(device) = number;
  }));
}

CUresult cuDeviceGetName(char* name, int bytes, CUdevice device) {
  return as_driver(foreign_call([&] {
    require_device(device);
    require(bytes > 0);
    std::snprintf(&out(name), bytes, "%s", gpu().device.name.c_str());
  }));
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  cudaDeviceProp properties{};
  const cudaError_t error = cudaGetDeviceProperties(&properties, device);
  return as_driver(error != cudaSuccess ? error : foreign_call([&] { out(uuid) = properties.uuid; }));
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ||
      attribute == CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED) {
    // Compression came with Ampere. Only a check is offered either, as a snapshot holds a whole reserved
    // range.
    const int least = attribute == CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED ? 8 : 0;
    const cudaError_t error = cudaDeviceGetAttribute(value, cudaDevAttrComputeCapabilityMajor, device);
    if (error == cudaSuccess) *value = *value >= least && gpu().request.checks ? 1 : 0;
    return as_driver(error);
  }
  // The runtime has no name for the later ones, all of which are features that the shim lacks.
  const int known = std::min<int>(attribute, cudaDevAttrMax - 1);
  return as_driver(cudaDeviceGetAttribute(value, static_cast<cudaDeviceAttr>(known), device));
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
  return as_driver(cudaMemGetInfo(nullptr, bytes));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return as_driver(foreign_call([&] {
    require_device(device);
    out(context) = context_of(device);
  }));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return as_driver(foreign_call([&] { require_device(device); }));
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  const int before = std::exchange(current_device, device);
  const CUresult result = cuDevicePrimaryCtxRelease(device);
  const CUresult reset = result != CUDA_SUCCESS ? result : as_driver(cudaDeviceReset());
  current_device = before;
  return reset;
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  const CUresult result = cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  return result != CUDA_SUCCESS
             ? result
             : cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return as_driver(cudaDeviceCanAccessPeer(can, device, peer));
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return as_driver(cudaDeviceGetStreamPriorityRange(least, greatest));
}

CUresult cuCtxGetDevice(CUdevice* device) { return as_driver(cudaGetDevice(device)); }

CUresult cuCtxGetCurrent(CUcontext* context) { return cuDevicePrimaryCtxRetain(context, current_device); }

CUresult cuCtxSetCurrent(CUcontext context) {
  return as_driver(foreign_call([&] {
    require(std::cmp_less_equal(address_of(context), gpu().request.cpu.gpus), Status::invalid_context);
    if (context != nullptr) current_device = static_cast<int>(address_of(context)) - 1;
  }));
}

CUresult cuCtxPushCurrent(CUcontext context) {
  auto& [below, depth] = context_stack;
  below[depth++ % below.size()] = context_of(current_device);
  return cuCtxSetCurrent(context);
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  auto& [below, depth] = context_stack;
  if (context != nullptr) *context = context_of(current_device);
  return cuCtxSetCurrent(depth == 0 ? nullptr : below[--depth % below.size()]);
}

// As CUDA 12 has it.
WARPFIT_EXPORT CUresult cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  const CUresult result = cuDevicePrimaryCtxRetain(context, device);
  return result == CUDA_SUCCESS ? cuCtxPushCurrent(*context) : result;
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned flags, CUdevice device) {
  return cuCtxCreate_v2(context, flags, device);
}

CUresult cuCtxSynchronize() { return as_driver(cudaDeviceSynchronize()); }

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return as_driver(cudaDeviceGetLimit(value, static_cast<cudaLimit>(limit)));
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return as_driver(cudaDeviceSetLimit(static_cast<cudaLimit>(limit), value));
}

CUresult cuCtxDestroy(CUcontext context) {
  if (context != context_of(current_device)) return CUDA_SUCCESS;
  cuCtxSynchronize();
  return cuCtxPopCurrent(nullptr);
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return as_driver(cudaStreamCreateWithFlags(stream, flags));
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return as_driver(cudaStreamCreateWithPriority(stream, flags, priority));
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return as_driver(cudaStreamGetFlags(stream, flags));
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return as_driver(foreign_call([&] { out(context) = context_of(stream_at(stream).device); }));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return as_driver(cudaStreamIsCapturing(stream, reinterpret_cast<cudaStreamCaptureStatus*>(status)));
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return as_driver(cudaThreadExchangeStreamCaptureMode(reinterpret_cast<cudaStreamCaptureMode*>(mode)));
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data, unsigned flags) {
  return as_driver(
      cudaStreamAddCallback(stream, reinterpret_cast<cudaStreamCallback_t>(callback), data, flags));
}

CUresult cuStreamDestroy(CUstream stream) { return as_driver(cudaStreamDestroy(stream)); }

CUresult cuStreamSynchronize(CUstream stream) { return as_driver(cudaStreamSynchronize(stream)); }

CUresult cuStreamQuery(CUstream stream) { return as_driver(cudaStreamQuery(stream)); }

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return as_driver(cudaStreamWaitEvent(stream, event, flags));
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return as_driver(cudaLaunchHostFunc(stream, function, data));
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return as_driver(cudaEventCreateWithFlags(event, flags));
}

CUresult cuEventDestroy(CUevent event) { return as_driver(cudaEventDestroy(event)); }

CUresult cuEventRecord(CUevent event, CUstream stream) { return as_driver(cudaEventRecord(event, stream)); }

CUresult cuEventSynchronize(CUevent event) { return as_driver(cudaEventSynchronize(event)); }

CUresult cuEventQuery(CUevent event) { return as_driver(cudaEventQuery(event)); }

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return as_driver(cudaEventElapsedTime(milliseconds, start, end));
}

WARPFIT_EXPORT CUresult cuProfilerStart() { return CUDA_SUCCESS; }

WARPFIT_EXPORT CUresult cuProfilerStop() { return CUDA_SUCCESS; }
