#pragma once

#include <algorithm>
#include <limits>

#include "../error.cuh"
#include "../tuning.cuh"
#include "arithmetic.cuh"

namespace warpfit::detail {

inline constexpr int64_t most_blocks = std::numeric_limits<int>::max();

inline int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "find a GPU");
  return device;
}

// Calls use(table) with the tunings for the current device. Only the tables that the
// program is compiled for are instantiated.
template <class Use>
auto with_tuning(Use use) {
  constexpr auto suits_all = [](std::initializer_list<int> all, bool is_large) {
    for (const int each : all) {
      if (tuning::has_large_sms(each / 10) != is_large) return false;
    }
    return true;
  };
  if constexpr (suits_all({__CUDA_ARCH_LIST__}, true)) {
    return use(tuning::large_sms());
  } else if constexpr (suits_all({__CUDA_ARCH_LIST__}, false)) {
    return use(tuning::small_sms());
  } else {
    int major = 0;
    int minor = 0;
    check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, current_device()),
          "identify the GPU");
    check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, current_device()),
          "identify the GPU");
    return tuning::has_large_sms(10 * major + minor) ? use(tuning::large_sms()) : use(tuning::small_sms());
  }
}

// For launch bounds, which may not ask for more than the SM holds. Every SM holds what the second case says.
template <class Block>
inline constexpr int blocks_an_sm =
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000)
    Block::blocks;
#else
    std::min({Block::blocks, 16, 1024 / Block::threads});
#endif

// What the current device makes of a kernel.
struct fit {
  int sms = 0;
  int resident_threads = 0;  // on all SMs together
  bool can_start_early = false;
};

template <class... Parameters>
fit fit_of(void (*kernel)(Parameters...), int threads) {
  thread_local void (*known_kernel)(Parameters...) = nullptr;
  thread_local int known_device = 0;
  thread_local fit known;
  const int device = current_device();
  if (kernel == known_kernel && device == known_device) return known;

  cudaFuncAttributes attributes{};
  int blocks = 0;
  int sms = 0;
  check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel (does -arch suit this GPU?)");
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0), "find the occupancy");
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device), "count the SMs");
  known_kernel = kernel;
  known_device = device;
  // Code built for an older chip lacks the wait in wait_for_previous_kernel(), whatever chip runs it.
  return known = {sms, sms * std::max(blocks, 1) * threads, attributes.ptxVersion >= 90};
}

// Halves the block until every SM has one.
inline int spread_block(int64_t all_threads, int threads, const fit& device) {
  while (threads % (2 * warp_size) == 0 && all_threads < int64_t{threads} * device.sms) threads /= 2;
  return threads;
}

struct shape {
  int64_t blocks;
  int threads;
  // The kernel may overlap the one before it, and calls wait_for_previous_kernel().
  bool starts_early = false;
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), shape size, cudaStream_t stream, const Arguments&... arguments) {
  if (size.blocks > most_blocks) throw error("the work needs over 2^31 blocks; split it into several calls");
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<unsigned>(size.blocks);
  config.blockDim = size.threads;
  config.stream = stream;
  config.attrs = &early;
  config.numAttrs = size.starts_early && fit_of(kernel, size.threads).can_start_early ? 1 : 0;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Asks L2 for `count` elements that the block will soon read.
template <int Threads, class Iterator>
__device__ void prefetch([[maybe_unused]] Iterator data, [[maybe_unused]] int64_t first,
                         [[maybe_unused]] int count) {
  if constexpr (std::is_pointer_v<Iterator>) {
#if __CUDA_ARCH__ >= 900
    // The first warps have searches to make.
    if (threadIdx.x != Threads - warp_size) return;
    const auto from =
        (reinterpret_cast<std::uintptr_t>(data + first) + vector_bytes - 1) / vector_bytes * vector_bytes;
    const int bytes =
        static_cast<int>(reinterpret_cast<std::uintptr_t>(data + first + count) - from) & -vector_bytes;
    if (bytes > 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
#else
    constexpr int step = clamp(sector_bytes / sizeof(*data), 1, sector_bytes);
#pragma unroll 1
    for (int index = threadIdx.x * step; index < count; index += Threads * step)
      asm volatile("prefetch.L2 [%0];" ::"l"(data + first + index));
#endif
  }
}

}  // namespace warpfit::detail
