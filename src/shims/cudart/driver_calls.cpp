// The calls of the driver API on devices, contexts, memory, streams and events.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>

#include "shims/cudart/driver.hpp"
#include "shims/cudart/handles.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

void* pointer_to(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

// A context is its device's number, plus 1.
CUcontext context_of(int device) { return reinterpret_cast<CUcontext>(std::intptr_t{device} + 1); }

// It has no destructor, since exit handlers may still use it.
struct ContextStack {
  std::array<CUcontext, 64> below{};
  std::size_t depth = 0;
};

thread_local ContextStack context_stack;

// The address of one of this library's own functions, which may have a later version under another name.
void* own_function(const std::string& name) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&cuInit), &own);
  void* const library = dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  for (const char* version : {"_v4", "", "_v2"}) {
    if (void* const function = dlsym(library, (name + version).c_str())) return function;
  }
  return nullptr;
}

CUresult fill_words(CUdeviceptr to, unsigned value, unsigned bytes, std::size_t count, CUstream stream) {
  return as_driver(foreign_call([&] {
    require(to % bytes == 0);
    submit(stream, Fill{{to}, {count * bytes}, value, bytes});
  }));
}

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
  // The runtime has no name for the later ones, all of which are features that the shim lacks.
  const int known = std::min<int>(attribute, cudaDevAttrMax - 1);
  return as_driver(cudaDeviceGetAttribute(value, static_cast<cudaDeviceAttr>(known), device));
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
  return as_driver(cudaMemGetInfo(nullptr, bytes));
}

CUresult cuMemGetInfo(size_t* free, size_t* total) { return as_driver(cudaMemGetInfo(free, total)); }

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return as_driver(foreign_call([&] {
    require_device(device);
    out(context) = context_of(device);
  }));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return as_driver(foreign_call([&] { require_device(device); }));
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

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return as_driver(bytes == 0 ? cudaErrorInvalidValue : cudaMalloc(reinterpret_cast<void**>(address), bytes));
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                         unsigned /*element*/) {
  return as_driver(cudaMallocPitch(reinterpret_cast<void**>(address), pitch, width, height));
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return as_driver(cudaMallocManaged(reinterpret_cast<void**>(address), bytes, flags));
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return as_driver(cudaMallocAsync(reinterpret_cast<void**>(address), bytes, stream));
}

CUresult cuMemAllocHost(void** pointer, size_t bytes) { return as_driver(cudaMallocHost(pointer, bytes)); }

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return as_driver(cudaHostAlloc(pointer, bytes, flags));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  return as_driver(cudaHostGetDevicePointer(reinterpret_cast<void**>(address), pointer, flags));
}

CUresult cuMemFree(CUdeviceptr address) { return as_driver(cudaFree(pointer_to(address))); }

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return as_driver(cudaFreeAsync(pointer_to(address), stream));
}

CUresult cuMemFreeHost(void* pointer) { return as_driver(cudaFreeHost(pointer)); }

// NOLINTBEGIN(bugprone-macro-parentheses): these are types.
#define WARPFIT_DRIVER_COPY(name, async_name, To, From, kind)                                          \
  CUresult async_name(To to, From from, size_t bytes, CUstream stream) {                               \
    return as_driver(cudaMemcpyAsync(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), \
                                     bytes, kind, stream));                                            \
  }                                                                                                    \
  CUresult name(To to, From from, size_t bytes) { return async_name(to, from, bytes, synchronously()); }
// NOLINTEND(bugprone-macro-parentheses)

WARPFIT_DRIVER_COPY(cuMemcpy, cuMemcpyAsync, CUdeviceptr, CUdeviceptr, cudaMemcpyDefault)
WARPFIT_DRIVER_COPY(cuMemcpyHtoD, cuMemcpyHtoDAsync, CUdeviceptr, const void*, cudaMemcpyHostToDevice)
WARPFIT_DRIVER_COPY(cuMemcpyDtoH, cuMemcpyDtoHAsync, void*, CUdeviceptr, cudaMemcpyDeviceToHost)
WARPFIT_DRIVER_COPY(cuMemcpyDtoD, cuMemcpyDtoDAsync, CUdeviceptr, CUdeviceptr, cudaMemcpyDeviceToDevice)

#define WARPFIT_DRIVER_FILL(name, async_name, Word)                                \
  CUresult async_name(CUdeviceptr to, Word value, size_t count, CUstream stream) { \
    return fill_words(to, value, sizeof value, count, stream);                     \
  }                                                                                \
  CUresult name(CUdeviceptr to, Word value, size_t count) {                        \
    return async_name(to, value, count, synchronously());                          \
  }

WARPFIT_DRIVER_FILL(cuMemsetD8, cuMemsetD8Async, unsigned char)
WARPFIT_DRIVER_FILL(cuMemsetD16, cuMemsetD16Async, unsigned short)
WARPFIT_DRIVER_FILL(cuMemsetD32, cuMemsetD32Async, unsigned)

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return as_driver(cudaStreamCreateWithFlags(stream, flags));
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

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* found) {
  return api([&] {
    const bool is_old = std::string_view(&out(name)) == "cuCtxCreate" && version < 13000;
    out(function) = own_function(is_old ? "cuCtxCreate_v2" : name);
    if (found != nullptr)
      *found = *function != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    if (*function == nullptr) not_covered(name);
  });
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* found) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, found);
}
