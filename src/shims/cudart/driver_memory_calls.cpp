// The calls of the driver API that allocate, copy and fill.
#include <cstring>

#include "shims/cudart/driver.hpp"
#include "shims/cudart/handles.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

void* pointer_to(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

CUresult fill_words(CUdeviceptr to, unsigned value, unsigned bytes, std::size_t count, CUstream stream) {
  return as_driver(foreign_call([&] {
    require(to % bytes == 0);
    submit(stream, Fill{{to}, {count * bytes}, value, bytes});
  }));
}

}  // namespace

CUresult cuMemGetInfo(size_t* free, size_t* total) { return as_driver(cudaMemGetInfo(free, total)); }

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

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool, CUstream stream) {
  return as_driver(cudaMallocFromPoolAsync(reinterpret_cast<void**>(address), bytes, pool, stream));
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return as_driver(cudaDeviceGetMemPool(pool, device));
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return as_driver(cudaDeviceGetDefaultMemPool(pool, device));
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return as_driver(cudaMemPoolGetAttribute(pool, static_cast<cudaMemPoolAttr>(attribute), value));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return as_driver(cudaMemPoolSetAttribute(pool, static_cast<cudaMemPoolAttr>(attribute), value));
}

CUresult cuMemAllocHost(void** pointer, size_t bytes) { return as_driver(cudaMallocHost(pointer, bytes)); }

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return as_driver(cudaHostAlloc(pointer, bytes, flags));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  return as_driver(cudaHostGetDevicePointer(reinterpret_cast<void**>(address), pointer, flags));
}

CUresult cuMemHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return as_driver(cudaHostRegister(pointer, bytes, flags));
}

CUresult cuMemHostUnregister(void* pointer) { return as_driver(cudaHostUnregister(pointer)); }

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  return as_driver(foreign_call([&] {
    const exec::Allocation* const allocation = gpu().memory.holding(address);
    require(allocation != nullptr, Status::not_found);
    if (base != nullptr) *base = allocation->address;
    if (bytes != nullptr) *bytes = allocation->bytes;
  }));
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return as_driver(foreign_call([&] {
    const exec::Allocation* const allocation = gpu().memory.holding(address);
    require(allocation != nullptr && value != nullptr);
    const auto give = [&](auto answer) { std::memcpy(value, &answer, sizeof answer); };
    const bool is_managed = allocation->placement == exec::Placement::managed;
    switch (attribute) {
      case CU_POINTER_ATTRIBUTE_CONTEXT: return give(address_of(context_of(allocation->device)));
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return give(allocation->is_on_host() && !is_managed ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
      case CU_POINTER_ATTRIBUTE_HOST_POINTER: require(allocation->is_on_host()); [[fallthrough]];
      case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return give(address);
      case CU_POINTER_ATTRIBUTE_IS_MANAGED: return give(is_managed ? 1U : 0U);
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(allocation->device);
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return give(allocation->address);
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give(allocation->bytes);
      default: not_covered("this attribute of cuPointerGetAttribute");
    }
  }));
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
