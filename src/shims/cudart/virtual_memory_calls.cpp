// The calls of the driver API that reserve addresses, and map memory to them.
#include <span>

#include "shims/cudart/driver.hpp"
#include "shims/cudart/handles.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

struct CreatedMemory {
  std::shared_ptr<PhysicalMemory> memory;
  CUmemAllocationProp properties;
};

const void* key_of(CUmemGenericAllocationHandle handle) { return reinterpret_cast<const void*>(handle); }

CreatedMemory& created_at(CUmemGenericAllocationHandle handle) {
  if (!Handles<CreatedMemory>::all().contains(key_of(handle)))
    throw Failure{Status::invalid_value, "its memory was released, or never created",
                  "call cuMemCreate first, and cuMemRelease only once"};
  return Handles<CreatedMemory>::at(key_of(handle));
}

int device_at(const CUmemLocation& location) {
  require(location.type != CU_MEM_LOCATION_TYPE_INVALID);
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) not_covered("virtual memory on the host");
  require_device(location.id);
  return location.id;
}

}  // namespace

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags /*which*/) {
  return as_driver(foreign_call([&] {
    require(properties != nullptr);
    out(bytes) = mapping_granularity;
  }));
}

// The wanted address is only a hint, and every range is aligned to more than a program asks for.
CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment, CUdeviceptr /*wanted*/,
                             unsigned long long flags) {
  return as_driver(foreign_call([&] {
    require(address != nullptr && flags == 0 && (alignment == 0 || std::has_single_bit(alignment)));
    *address = gpu().reservations.reserve(bytes);
  }));
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  return as_driver(foreign_call([&] { gpu().reservations.free(address, bytes); }));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return as_driver(foreign_call([&] {
    require(flags == 0 && out(properties).type == CU_MEM_ALLOCATION_TYPE_PINNED);
    Handles<CreatedMemory>::create(handle,
                                   {create_physical(bytes, device_at(properties->location)), *properties});
  }));
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return as_driver(foreign_call([&] { Handles<CreatedMemory>::destroy(&created_at(handle)); }));
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  return as_driver(foreign_call([&] { out(properties) = created_at(handle).properties; }));
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  return as_driver(foreign_call([&] {
    require(flags == 0);
    require(offset == 0, Status::not_supported);
    gpu().reservations.map(address, bytes, created_at(handle).memory);
  }));
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return as_driver(foreign_call([&] { gpu().reservations.unmap(address, bytes); }));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* given, size_t count) {
  return as_driver(foreign_call([&] {
    require(count != 0);
    for (const CUmemAccessDesc& access : std::span(&out(given), count))
      gpu().reservations.protect(address, bytes, device_at(access.location),
                                 static_cast<Protection>(access.flags));
  }));
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location, CUdeviceptr address) {
  return as_driver(foreign_call([&] {
    out(flags) = static_cast<unsigned>(gpu().reservations.protection_at(address, device_at(out(location))));
  }));
}
