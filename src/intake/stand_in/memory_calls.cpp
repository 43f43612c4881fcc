#include "intake/stand_in/streams.hpp"
#include "support/arithmetic.hpp"

using namespace warpfit::stand_in;
using warpfit::cpu::Allocation;
using warpfit::cpu::Placement;

namespace {

constexpr std::size_t pitch_unit = 512;

// Pools only keep their attributes: freed memory is never handed out again, so that stale pointers show.
struct Pool {
  std::map<cudaMemPoolAttr, std::uint64_t> attributes;
};

cudaMemPool_t& current_pool() {
  static cudaMemPool_t pool = nullptr;
  if (pool == nullptr) Handles<Pool>::create(&pool, {});
  return pool;
}

std::size_t size_of(cudaMemPoolAttr attribute) {
  return attribute < cudaMemPoolAttrReleaseThreshold ? sizeof(int) : sizeof(std::uint64_t);
}

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

void* allocate(Placement placement, std::size_t bytes) {
  try {
    return bytes == 0 ? nullptr
                      : reinterpret_cast<void*>(runtime().memory.allocate(placement, bytes).address);
  } catch (const std::bad_alloc&) {
    throw Failure{cudaErrorMemoryAllocation};
  }
}

void release(const void* pointer, Placement one, Placement other, cudaError_t error = cudaErrorInvalidValue) {
  if (pointer == nullptr) return;
  Allocation* const allocation = runtime().memory.holding(address_of(pointer));
  require(allocation != nullptr && allocation->address == address_of(pointer) &&
              (allocation->placement == one || allocation->placement == other),
          error);
  runtime().ledger.forget(*allocation);
  runtime().memory.release(*allocation);
}

void require_known(const void* pointer) { require(runtime().memory.holding(address_of(pointer)) != nullptr); }

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return api([&] { out(pointer) = allocate(Placement::device, bytes); });
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned /*flags*/) {
  return api([&] { out(pointer) = allocate(Placement::managed, bytes); });
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return api([&] { out(pointer) = allocate(Placement::pinned, bytes); });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return cudaHostAlloc(pointer, bytes, 0); }

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return api([&] {
    out(pitch) = warpfit::round_up(width, pitch_unit);
    std::size_t bytes = 0;
    require(!__builtin_mul_overflow(*pitch, height, &bytes), cudaErrorMemoryAllocation);
    out(pointer) = allocate(Placement::device, bytes);
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent) {
  if (pointer == nullptr) return cudaMalloc(nullptr, 0);
  *pointer = {nullptr, 0, extent.width, extent.height};
  return cudaMallocPitch(&pointer->ptr, &pointer->pitch, extent.width, extent.height * extent.depth);
}

cudaError_t cudaFree(void* pointer) {
  return api([&] { release(pointer, Placement::device, Placement::managed); });
}

cudaError_t cudaFreeHost(void* pointer) {
  return api([&] { release(pointer, Placement::pinned, Placement::pinned); });
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned /*flags*/) {
  return api([&] {
    require(pointer != nullptr && bytes != 0);
    require(runtime().memory.holding(address_of(pointer)) == nullptr, cudaErrorHostMemoryAlreadyRegistered);
    runtime().memory.adopt(address_of(pointer), static_cast<std::byte*>(pointer), bytes);
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return api([&] {
    release(pointer, Placement::registered, Placement::registered, cudaErrorHostMemoryNotRegistered);
  });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned /*flags*/) {
  return api([&] {
    require_known(on_host);
    out(on_device) = on_host;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return api([&] {
    const Allocation* const allocation = runtime().memory.holding(address_of(pointer));
    out(attributes) = {};
    attributes->device = allocation == nullptr ? cudaInvalidDeviceId : 0;
    attributes->devicePointer = allocation == nullptr ? nullptr : const_cast<void*>(pointer);
    attributes->hostPointer =
        allocation == nullptr || allocation->is_on_host() ? const_cast<void*>(pointer) : nullptr;
    attributes->type = allocation == nullptr                         ? cudaMemoryTypeUnregistered
                       : allocation->placement == Placement::managed ? cudaMemoryTypeManaged
                       : allocation->is_on_host()                    ? cudaMemoryTypeHost
                                                                     : cudaMemoryTypeDevice;
  });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t /*bytes*/, cudaMemLocation /*location*/,
                                 unsigned /*flags*/, cudaStream_t /*stream*/) {
  return api([&] { require_known(pointer); });
}

cudaError_t cudaMemAdvise(const void* pointer, size_t /*bytes*/, cudaMemoryAdvise /*advice*/,
                          cudaMemLocation /*location*/) {
  return api([&] { require_known(pointer); });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t /*stream*/, void* pointer, size_t /*bytes*/,
                                     unsigned /*flags*/) {
  return api([&] { require_known(pointer); });
}

// What a graph allocates keeps its address from run to run, and starts each unwritten.
cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return api([&] {
    const std::uint64_t address = address_of(out(pointer) = allocate(Placement::device, bytes));
    submit(stream, cudaGraphNodeTypeMemAlloc, [address] {
      Allocation* const allocation = runtime().memory.near(address);
      if (allocation == nullptr) return;
      if (allocation->is_freed) not_covered("a graph again after freeing its memory outside it");
      allocation->written = warpfit::cpu::WrittenBytes(allocation->bytes);
    });
  });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t stream) {
  return cudaMallocAsync(pointer, bytes, stream);
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return api([&] {
    if (stream_at(stream).capturing() == nullptr)
      return release(pointer, Placement::device, Placement::device);
    submit(stream, cudaGraphNodeTypeMemFree, [] {});
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  return api([&] { Handles<Pool>::create(pool, {}); });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return api([&] { Handles<Pool>::destroy(pool); });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int /*device*/) {
  return api([&] { out(pool) = current_pool(); });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return cudaDeviceGetMemPool(pool, device);
}

cudaError_t cudaDeviceSetMemPool(int /*device*/, cudaMemPool_t pool) {
  return api([&] { Handles<Pool>::at(pool); });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t /*bytes*/) {
  return api([&] { Handles<Pool>::at(pool); });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return api([&] {
    std::memcpy(&Handles<Pool>::at(pool).attributes[attribute], &out(static_cast<char*>(value)),
                size_of(attribute));
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return api([&] {
    std::memcpy(&out(static_cast<char*>(value)), &Handles<Pool>::at(pool).attributes[attribute],
                size_of(attribute));
  });
}
