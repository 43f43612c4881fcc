#include "replay/gpu/worker/mapping.hpp"

#include "driver/driver.hpp"

namespace warpfit {
namespace {

std::shared_ptr<void> reserve(const Range& range) {
  CUdeviceptr address = 0;
  WARPFIT_CHECK(cuMemAddressReserve, &address, range.bytes, 0, range.address, 0);
  std::shared_ptr<void> reservation(nullptr, [address, bytes = range.bytes](void*) {
    WARPFIT_TRY(cuMemUnmap, address, bytes);
    WARPFIT_TRY(cuMemAddressFree, address, bytes);
  });
  if (address != range.address) throw Error("the driver would not map its memory at the program's addresses");
  return reservation;
}

void back(const Window& window) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = window.on_host ? CU_MEM_LOCATION_TYPE_HOST_NUMA : CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle memory = 0;
  WARPFIT_CHECK(cuMemCreate, &memory, window.range.bytes, &properties, 0);
  const CUresult mapped = WARPFIT_TRY(cuMemMap, window.range.address, window.range.bytes, 0, memory, 0);
  WARPFIT_CHECK(cuMemRelease, memory);
  driver::check(mapped, "cuMemMap");
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  WARPFIT_CHECK(cuMemSetAccess, window.range.address, window.range.bytes, &access, 1);
}

}  // namespace

Mapping::Mapping(const std::vector<Window>& windows) {
  for (const Window& window : windows) mapped_.push_back(reserve(window.range));
  for (const Window& window : windows) back(window);
}

}  // namespace warpfit
