// The calls of the driver API that launch a kernel, or ask about it.
#include "shims/cudart/driver.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

const std::vector<ptx::Parameter>& parameters_of(CUfunction function) {
  return gpu().context().modules.kernel(function).program->kernel.parameters;
}

int attribute_in(const cudaFuncAttributes& all, CUfunction_attribute which) {
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return all.maxThreadsPerBlock;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return static_cast<int>(all.sharedSizeBytes);
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return static_cast<int>(all.constSizeBytes);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return static_cast<int>(all.localSizeBytes);
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return all.numRegs;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return all.ptxVersion;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return all.binaryVersion;
    case CU_FUNC_ATTRIBUTE_CACHE_MODE_CA: return all.cacheModeCA;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return all.maxDynamicSharedSizeBytes;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return all.preferredShmemCarveout;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return all.clusterDimMustBeSet;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: return all.requiredClusterWidth;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: return all.requiredClusterHeight;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: return all.requiredClusterDepth;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: return all.nonPortableClusterSizeAllowed;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return all.clusterSchedulingPolicyPreference;
    default: throw Failure{Status::invalid_value};
  }
}

// From the list that gives all arguments in one buffer.
std::vector<void*> unpacked_arguments(CUfunction function, void** extra) {
  std::byte* buffer = nullptr;
  std::size_t bytes = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<std::byte*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) bytes = out(static_cast<std::size_t*>(extra[1]));
  }
  std::vector<void*> arguments;
  for (const ptx::Parameter& parameter : parameters_of(function)) {
    if (buffer == nullptr || parameter.offset + parameter.variable->bytes > bytes)
      throw Failure{Status::invalid_value, "its buffer is too small for the kernel's arguments",
                    "align each argument as its type is"};
    arguments.push_back(buffer + parameter.offset);
  }
  return arguments;
}

cudaLaunchConfig_t for_runtime(const CUlaunchConfig& with) {
  static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
  return {{with.gridDimX, with.gridDimY, with.gridDimZ},
          {with.blockDimX, with.blockDimY, with.blockDimZ},
          with.sharedMemBytes,
          with.hStream,
          reinterpret_cast<cudaLaunchAttribute*>(with.attrs),
          with.numAttrs};
}

}  // namespace

CUresult cuLaunchKernelEx(const CUlaunchConfig* given, CUfunction function, void** arguments, void** extra) {
  cudaLaunchConfig_t config{};
  std::vector<void*> unpacked;
  const cudaError_t error = foreign_call([&] {
    config = for_runtime(out(given));
    if (arguments != nullptr || extra == nullptr) return;
    unpacked = unpacked_arguments(function, extra);
    arguments = unpacked.data();
  });
  return as_driver(error != cudaSuccess ? error : cudaLaunchKernelExC(&config, function, arguments));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  const CUlaunchConfig config{grid_x,  grid_y,       grid_z, block_x, block_y,
                              block_z, shared_bytes, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z,
                                   unsigned shared_bytes, CUstream stream, void** arguments) {
  return as_driver(cudaLaunchCooperativeKernel(function, {grid_x, grid_y, grid_z},
                                               {block_x, block_y, block_z}, arguments, shared_bytes, stream));
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  cudaFuncAttributes all{};
  const cudaError_t error = cudaFuncGetAttributes(&all, function);
  return as_driver(error != cudaSuccess ? error
                                        : foreign_call([&] { out(value) = attribute_in(all, attribute); }));
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  bool exists = false;
  const cudaError_t error = foreign_call([&] {
    const std::vector<ptx::Parameter>& parameters = parameters_of(function);
    exists = index < parameters.size();
    if (!exists) return;
    out(offset) = parameters[index].offset;
    if (bytes != nullptr) *bytes = parameters[index].variable->bytes;
  });
  // Programs count the parameters by asking until this fails, so that is no mistake to report.
  return as_driver(error != cudaSuccess || exists ? error : cudaErrorInvalidValue);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return as_driver(cudaFuncSetAttribute(function, static_cast<cudaFuncAttribute>(attribute), value));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return as_driver(cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function, int threads,
                                                              size_t shared_bytes, unsigned /*flags*/) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

// The largest block that gives an SM the most threads.
CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction function,
                                          CUoccupancyB2DSize shared_for, size_t shared_bytes, int limit) {
  int largest = 0;
  CUresult result = cuFuncGetAttribute(&largest, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
  std::pair<int, int> best;
  for (int threads = limit > 0 ? std::min(limit, largest) : largest; threads > 0 && result == CUDA_SUCCESS;
       threads = (threads - 1) / warp_size * warp_size) {
    int blocks = 0;
    result = cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, function, threads, shared_for != nullptr ? shared_for(threads) : shared_bytes);
    if (blocks * threads > best.first * best.second) best = {blocks, threads};
  }
  if (result != CUDA_SUCCESS) return result;
  return as_driver(foreign_call([&] {
    out(grid) = best.first * gpu().device.sms;
    out(block) = best.second;
  }));
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction function, const CUlaunchConfig* given) {
  if (given == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaLaunchConfig_t config = for_runtime(*given);
  return as_driver(cudaOccupancyMaxActiveClusters(clusters, function, &config));
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference) {
  return as_driver(cudaFuncSetCacheConfig(function, static_cast<cudaFuncCache>(preference)));
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice /*device*/) {
  return cuFuncGetAttribute(value, attribute, reinterpret_cast<CUfunction>(kernel));
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice /*device*/) {
  return cuFuncSetAttribute(reinterpret_cast<CUfunction>(kernel), attribute, value);
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache preference, CUdevice /*device*/) {
  return cuFuncSetCacheConfig(reinterpret_cast<CUfunction>(kernel), preference);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* bytes) {
  return cuFuncGetParamInfo(reinterpret_cast<CUfunction>(kernel), index, offset, bytes);
}
