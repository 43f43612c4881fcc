#include <fmt/format.h>

#include "shims/cudart/arrays.hpp"
#include "shims/cudart/handles.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

// The device table has no bus width. With the memory's clock, this gives the card's own bandwidth.
int bus_bits() { return gpu().device.gb_per_second > 1900 ? 5120 : 512; }

// What cudaDeviceReset puts back.
struct Settings {
  std::array<std::size_t, cudaLimitPersistingL2CacheSize + 1> limits{0, 1 << 20, 0, 2, 2048, 64, 0};
  unsigned flags = cudaDeviceMapHost;
} settings;

// The last choice of a device, if it failed.
thread_local Finding* failed_choice = nullptr;

// As on the data-centre card, where a compute capability has several.
int single_to_double_ratio(int capability) {
  switch (capability) {
    case 20:
    case 60:
    case 70:
    case 80:
    case 90:
    case 100: return 2;
    case 35:
    case 37: return 3;
    default: return capability < 30 ? 12 : capability < 50 ? 24 : capability < 80 ? 32 : 64;
  }
}

cudaDeviceProp properties() {
  const Device& device = gpu().device;
  const Architecture& sm = device.architecture;
  cudaDeviceProp is{};
  device.name.copy(is.name, sizeof is.name - 1);
  is.major = sm.capability / 10;
  is.minor = sm.capability % 10;
  is.multiProcessorCount = device.sms;
  is.totalGlobalMem = total_memory();
  is.totalConstMem = 64 << 10;
  is.warpSize = warp_size;
  is.memPitch = INT32_MAX;
  is.maxThreadsPerBlock = max_block_threads;
  for (int axis = 0; axis < 3; ++axis) {
    is.maxThreadsDim[axis] = static_cast<int>(max_block_extent[axis]);
    is.maxGridSize[axis] = static_cast<int>(sm.max_grid()[axis]);
  }
  is.maxThreadsPerMultiProcessor = sm.warps_per_sm * warp_size;
  is.maxBlocksPerMultiProcessor = sm.blocks_per_sm;
  is.regsPerBlock = sm.registers_per_block;
  is.regsPerMultiprocessor = sm.registers_per_sm;
  is.sharedMemPerBlock = std::min(shared_without_opt_in, sm.shared_per_block);
  is.sharedMemPerBlockOptin = sm.shared_per_block;
  is.sharedMemPerMultiprocessor = sm.shared_per_sm;
  is.reservedSharedMemPerBlock = sm.shared_reserved();
  is.textureAlignment = is.surfaceAlignment = 512;
  is.texturePitchAlignment = 32;
  is.maxTexture1D = is.maxTexture2D[0] = is.maxTexture2DLinear[0] = is.maxSurface2D[0] = widest_texture;
  is.maxTexture2D[1] = is.maxTexture2DLinear[1] = is.maxSurface2D[1] = highest_texture;
  std::ranges::fill(is.maxTexture3D, widest_volume);
  std::ranges::fill(is.maxSurface3D, widest_volume);
  is.maxTextureCubemap = is.maxTexture1DLayered[0] = is.maxTexture2DLayered[0] = is.maxTexture2DLayered[1] =
      widest_layer;
  is.maxTexture1DLayered[1] = is.maxTexture2DLayered[2] = most_layers;
  is.memoryBusWidth = bus_bits();
  is.l2CacheSize = nearest_card(device).l2_kib * 1024;
  is.persistingL2CacheMaxSize = sm.capability >= 80 ? is.l2CacheSize / 8 * 5 : 0;
  is.accessPolicyMaxWindowSize = sm.capability >= 80 ? 128 << 20 : 0;
  is.asyncEngineCount = 2;
  is.canMapHostMemory = is.concurrentKernels = is.unifiedAddressing = is.hostRegisterSupported = 1;
  is.canUseHostPointerForRegisteredMem = is.globalL1CacheSupported = is.localL1CacheSupported = 1;
  is.managedMemory = is.streamPrioritiesSupported = sm.capability >= 30 ? 1 : 0;
  is.cooperativeLaunch = is.concurrentManagedAccess = is.memoryPoolsSupported =
      is.computePreemptionSupported = sm.capability >= 60 ? 1 : 0;
  is.clusterLaunch = sm.capability >= 90 ? 1 : 0;
  return is;
}

// Attributes of what the shim lacks, such as mipmaps, are 0.
std::size_t value_of(cudaDeviceAttr attribute) {
  const cudaDeviceProp is = properties();
  if (attribute >= cudaDevAttrMaxBlockDimX && attribute <= cudaDevAttrMaxBlockDimZ)
    return is.maxThreadsDim[attribute - cudaDevAttrMaxBlockDimX];
  if (attribute >= cudaDevAttrMaxGridDimX && attribute <= cudaDevAttrMaxGridDimZ)
    return is.maxGridSize[attribute - cudaDevAttrMaxGridDimX];
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock: return is.maxThreadsPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlock: return is.sharedMemPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return is.sharedMemPerBlockOptin;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return is.sharedMemPerMultiprocessor;
    case cudaDevAttrReservedSharedMemoryPerBlock: return is.reservedSharedMemPerBlock;
    case cudaDevAttrTotalConstantMemory: return is.totalConstMem;
    case cudaDevAttrWarpSize: return is.warpSize;
    case cudaDevAttrMaxPitch: return is.memPitch;
    case cudaDevAttrMaxRegistersPerBlock: return is.regsPerBlock;
    case cudaDevAttrMaxRegistersPerMultiprocessor: return is.regsPerMultiprocessor;
    case cudaDevAttrMultiProcessorCount: return is.multiProcessorCount;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return is.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return is.maxBlocksPerMultiProcessor;
    case cudaDevAttrComputeCapabilityMajor: return is.major;
    case cudaDevAttrComputeCapabilityMinor: return is.minor;
    case cudaDevAttrClockRate: return nearest_card(gpu().device).megahertz * std::size_t{1000};
    case cudaDevAttrMemoryClockRate:
      return static_cast<std::size_t>(std::max(gpu().device.gb_per_second, 100.0) * 1e6 * 4 / bus_bits());
    case cudaDevAttrGlobalMemoryBusWidth: return is.memoryBusWidth;
    case cudaDevAttrL2CacheSize: return is.l2CacheSize;
    case cudaDevAttrMaxPersistingL2CacheSize: return is.persistingL2CacheMaxSize;
    case cudaDevAttrMaxAccessPolicyWindowSize: return is.accessPolicyMaxWindowSize;
    case cudaDevAttrMaxTexture1DWidth:
    case cudaDevAttrMaxTexture2DWidth: return widest_texture;
    case cudaDevAttrMaxTexture2DHeight: return highest_texture;
    case cudaDevAttrMaxTexture3DWidth:
    case cudaDevAttrMaxTexture3DHeight:
    case cudaDevAttrMaxTexture3DDepth: return widest_volume;
    case cudaDevAttrMaxTexture1DLinearWidth: return longest_linear_texture;
    case cudaDevAttrTextureAlignment: return is.textureAlignment;
    case cudaDevAttrTexturePitchAlignment: return is.texturePitchAlignment;
    case cudaDevAttrAsyncEngineCount: return is.asyncEngineCount;
    case cudaDevAttrManagedMemory: return is.managedMemory;
    case cudaDevAttrStreamPrioritiesSupported: return is.streamPrioritiesSupported;
    case cudaDevAttrCooperativeLaunch: return is.cooperativeLaunch;
    case cudaDevAttrConcurrentManagedAccess: return is.concurrentManagedAccess;
    case cudaDevAttrMemoryPoolsSupported: return is.memoryPoolsSupported;
    case cudaDevAttrComputePreemptionSupported: return is.computePreemptionSupported;
    case cudaDevAttrClusterLaunch: return is.clusterLaunch;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio: return single_to_double_ratio(10 * is.major + is.minor);
    case cudaDevAttrGpuOverlap:
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrConcurrentKernels:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrCanUseHostPointerForRegisteredMem:
    case cudaDevAttrGlobalL1CacheSupported:
    case cudaDevAttrLocalL1CacheSupported: return 1;
    default: require(attribute > 0 && attribute < cudaDevAttrMax); return 0;
  }
}

std::size_t& limit_of(cudaLimit limit) {
  auto& limits = settings.limits;
  const bool is_gone = limit == cudaLimitDevRuntimeSyncDepth && gpu().device.architecture.capability >= 90;
  require(static_cast<std::size_t>(limit) < limits.size() && !is_gone, cudaErrorUnsupportedLimit);
  Context& context = gpu().context();
  return limit == cudaLimitMallocHeapSize ? context.heap_limit
         : limit == cudaLimitStackSize    ? context.stack_limit
                                          : limits[limit];
}

}  // namespace

void warpfit::cudart::require_device(int device) {
  require(device >= 0 && device < gpu().request.cpu.gpus, cudaErrorInvalidDevice);
}

int warpfit::cudart::device_in_use() {
  if (const std::unique_ptr<Finding> finding{std::exchange(failed_choice, nullptr)}) gpu().log.add(*finding);
  return current_device;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return api([&] { out(count) = gpu().request.cpu.gpus; });
}

cudaError_t cudaGetDevice(int* device) {
  return api([&] { out(device) = current_device; });
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* /*wanted*/) { return cudaGetDevice(device); }

cudaError_t cudaSetDevice(int device) {
  return api([&] {
    delete std::exchange(failed_choice, nullptr);
    if (gpu().request.checks && (device < 0 || device >= gpu().request.cpu.gpus)) {
      failed_choice = new Finding(
          api_error("cudaSetDevice",
                    {Status::invalid_device, fmt::format("there is no device {}", device),
                     "ask cudaGetDeviceCount first; to check a program for several GPUs, use --gpus"}));
    }
    require_device(device);
    current_device = device;
  });
}

cudaError_t cudaInitDevice(int device, unsigned /*device_flags*/, unsigned /*flags*/) {
  return api([&] { require_device(device); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* result, int device) {
  return api([&] {
    require_device(device);
    out(result) = properties();
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return api([&] {
    require_device(device);
    out(value) = static_cast<int>(value_of(attribute));
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return api([&] {
    if (total != nullptr) *total = total_memory();
    if (free != nullptr) *free = total_memory() - std::min(total_memory(), gpu().memory.device_bytes());
  });
}

cudaError_t cudaDeviceReset() {
  const cudaError_t error = api([] {
    gpu().reset();
    settings = {};
    const auto is_own = [](const auto& handle) { return handle.second->device == current_device; };
    std::erase_if(Handles<Stream>::all(), is_own);
    std::erase_if(Handles<Event>::all(), is_own);
  });
  // It never fails itself, but only a new process fixes a kernel's failure.
  if (error == cudaErrorInitializationError) return error;
  if (error != cudaSuccess) gpu().sticky_error = Status::devices_unavailable;
  return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return api([&] {
    require((flags & ~cudaDeviceMask) == 0);
    settings.flags = flags | cudaDeviceMapHost;
  });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return api([&] { out(flags) = settings.flags; });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return api([&] {
    if (limit <= cudaLimitMallocHeapSize) wait_on_host(gpu().context().all_work);
    limit_of(limit) = value;
  });
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return api([&] { out(value) = limit_of(limit); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return api([&] {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = greatest_priority;
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return api([&] {
    require_device(device);
    require_device(peer);
    out(can) = device != peer ? 1 : 0;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return api([&] {
    require_device(peer);
    require(peer != current_device, cudaErrorPeerAccessUnsupported);
    require(flags == 0);
    require(gpu().context().peers.insert(peer).second, cudaErrorPeerAccessAlreadyEnabled);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return api([&] { require(gpu().context().peers.erase(peer) == 1, cudaErrorPeerAccessNotEnabled); });
}

// This does not start CUDA, so a program may still fork after it.
cudaError_t cudaDriverGetVersion(int* version) {
  if (version == nullptr) return api([] { require(false); });
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) { return cudaDriverGetVersion(version); }

// These only tune a GPU or a profiler.
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) {
  return api([] {});
}
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig /*banks*/) {
  return api([] {});
}
cudaError_t cudaCtxResetPersistingL2Cache() {
  return api([] {});
}
WARPFIT_EXPORT cudaError_t cudaProfilerStart() {
  return api([] {});
}
WARPFIT_EXPORT cudaError_t cudaProfilerStop() {
  return api([] {});
}
