#include "shims/cudart/handles.hpp"
#include "support/arithmetic.hpp"
#include "vgpu/allocation.hpp"

using namespace warpfit::cudart;
using warpfit::exec::Allocation;
using warpfit::exec::Placement;

namespace {

constexpr std::size_t pitch_unit = 512;

// Pools only keep their attributes: freed memory is never handed out again, so that stale pointers show.
struct Pool {
  Placement placement = Placement::device;
  std::map<cudaMemPoolAttr, std::uint64_t> attributes{{cudaMemPoolReuseFollowEventDependencies, 1},
                                                      {cudaMemPoolReuseAllowOpportunistic, 1},
                                                      {cudaMemPoolReuseAllowInternalDependencies, 1}};
};

cudaMemPool_t default_pool() {
  static cudaMemPool_t pool = nullptr;
  if (pool == nullptr) Handles<Pool>::create(&pool, {});
  return pool;
}

cudaMemPool_t chosen_pool = nullptr;

std::size_t size_of(cudaMemPoolAttr attribute) {
  return attribute < cudaMemPoolAttrReleaseThreshold ? sizeof(int) : sizeof(std::uint64_t);
}

cudaError_t allocate_now(void** pointer, Placement placement, std::size_t bytes) {
  return api([&] {
    require_no_strict_capture();
    device_in_use();
    out(pointer) = reinterpret_cast<void*>(allocate(placement, bytes));
  });
}

cudaError_t release_now(const void* pointer, Placement one, Placement other) {
  return api([&] {
    if (pointer == nullptr) return;
    require_no_strict_capture();
    free_on_host(allocation_to_free(address_of(pointer), one, other));
  });
}

void allocate_in_order(void** pointer, std::size_t bytes, Placement placement, cudaStream_t stream) {
  require_usable(stream_at(stream));
  const bool is_for_graph = stream_at(stream).capturing() != nullptr;
  if (is_for_graph && placement != Placement::device) not_covered("a graph that allocates host memory");
  const std::uint64_t address = is_for_graph ? reserve_for_graph(bytes).address : allocate(placement, bytes);
  if (address != 0) gpu().memory.near(address)->device = stream_at(stream).device;
  out(pointer) = reinterpret_cast<void*>(address);
  gpu().pooled.insert(address);
  submit(stream, Allocate{address});
}

// The device does not claim to reach pageable memory, so nothing else will do.
const Allocation& managed_range(const void* pointer, std::size_t bytes) {
  constexpr std::uint64_t page = 4096;
  const Allocation* const allocation = gpu().memory.holding(address_of(pointer));
  require(allocation != nullptr && allocation->placement == Placement::managed &&
          bytes <= warpfit::round_up(allocation->address + allocation->bytes, page) - address_of(pointer));
  return *allocation;
}

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return allocate_now(pointer, Placement::device, bytes);
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  const cudaError_t error = api([&] {
    require(gpu().device.architecture.capability >= 30, cudaErrorNotSupported);
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
  });
  return error != cudaSuccess ? error : allocate_now(pointer, Placement::managed, bytes);
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return allocate_now(pointer, Placement::pinned, bytes);
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return cudaHostAlloc(pointer, bytes, 0); }

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return api([&] {
    require_no_strict_capture();
    out(pitch) = warpfit::round_up(width, pitch_unit);
    std::size_t bytes = 0;
    require(!__builtin_mul_overflow(*pitch, height, &bytes), cudaErrorMemoryAllocation);
    out(pointer) = reinterpret_cast<void*>(allocate(Placement::device, bytes));
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent) {
  if (pointer == nullptr) return cudaMalloc(nullptr, 0);
  *pointer = {nullptr, 0, extent.width, extent.height};
  return cudaMallocPitch(&pointer->ptr, &pointer->pitch, extent.width, extent.height * extent.depth);
}

cudaError_t cudaFree(void* pointer) { return release_now(pointer, Placement::device, Placement::managed); }

cudaError_t cudaFreeHost(void* pointer) { return release_now(pointer, Placement::pinned, Placement::pinned); }

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned /*flags*/) {
  return api([&] {
    require(pointer != nullptr && bytes != 0);
    for (const Allocation* other : gpu().memory.live_allocations()) {
      require(!other->holds(address_of(pointer), 1) && other->address - address_of(pointer) >= bytes,
              cudaErrorHostMemoryAlreadyRegistered);
    }
    gpu().memory.adopt(address_of(pointer), static_cast<std::byte*>(pointer), bytes).device = current_device;
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return api([&] {
    Allocation* const allocation = gpu().memory.holding(address_of(pointer));
    require(allocation != nullptr && allocation->address == address_of(pointer) &&
                allocation->placement == Placement::registered,
            cudaErrorHostMemoryNotRegistered);
    free_on_host(*allocation);
  });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
  return api([&] {
    const Allocation* const allocation = gpu().memory.holding(address_of(on_host));
    require(flags == 0 && allocation != nullptr && allocation->is_on_host());
    out(on_device) = on_host;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return api([&] {
    const Allocation* const allocation = gpu().memory.holding(address_of(pointer));
    // In CUDA 12 the struct ends after these four.
    out(attributes).device = allocation == nullptr ? cudaInvalidDeviceId : allocation->device;
    attributes->devicePointer = allocation == nullptr ? nullptr : const_cast<void*>(pointer);
    attributes->hostPointer =
        allocation == nullptr || allocation->is_on_host() ? const_cast<void*>(pointer) : nullptr;
    attributes->type = allocation == nullptr                         ? cudaMemoryTypeUnregistered
                       : allocation->placement == Placement::managed ? cudaMemoryTypeManaged
                       : allocation->is_on_host()                    ? cudaMemoryTypeHost
                                                                     : cudaMemoryTypeDevice;
  });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation location,
                                 unsigned /*flags*/, cudaStream_t stream) {
  return api([&] {
    require_usable(stream_at(stream));
    managed_range(pointer, bytes);
    if (location.type != cudaMemLocationTypeDevice) return;
    require_device(location.id);
    // Programs for any GPU give this hint, and rightly ignore its failure.
    if (gpu().device.architecture.capability < 60) throw reported(Status::invalid_device);
  });
}

cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise /*advice*/,
                          cudaMemLocation /*location*/) {
  return api([&] { managed_range(pointer, bytes); });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t bytes, unsigned flags) {
  return api([&] {
    require_usable(stream_at(stream));
    const std::uint64_t whole = managed_range(pointer, bytes).bytes;
    require((bytes == 0 || bytes == whole) && (flags != cudaMemAttachSingle || stream != cudaStreamLegacy));
  });
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return api([&] { allocate_in_order(pointer, bytes, Placement::device, stream); });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return api([&] { allocate_in_order(pointer, bytes, Handles<Pool>::at(pool).placement, stream); });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return api([&] {
    require_usable(stream_at(stream));
    const bool is_pooled = gpu().pooled.contains(address_of(pointer));
    if (pointer != nullptr && stream_at(stream).capturing() == nullptr)
      allocation_to_free(address_of(pointer), Placement::device,
                         is_pooled ? Placement::pinned : Placement::device);
    submit(stream, Free{address_of(pointer)});
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return api([&] {
    const bool is_on_device = out(properties).location.type == cudaMemLocationTypeDevice;
    Handles<Pool>::create(pool, {is_on_device ? Placement::device : Placement::pinned});
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return api([&] {
    require(pool != default_pool());
    Handles<Pool>::destroy(pool);
    if (pool == chosen_pool) chosen_pool = nullptr;
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return api([&] {
    require(device >= 0 && device < gpu().request.cpu.gpus);
    out(pool) = chosen_pool != nullptr ? chosen_pool : default_pool();
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return api([&] {
    require_device(device);
    out(pool) = default_pool();
  });
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  return api([&] {
    require_device(device);
    Handles<Pool>::at(pool);
    chosen_pool = pool;
  });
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
