#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "detail/launch.cuh"

namespace warpfit {

// The last argument of a call: a stream, or {stream, memory, bytes} to supply its temporary memory.
struct execution {
  execution(cudaStream_t stream = nullptr) : stream(stream) {}
  execution(cudaStream_t stream, void* memory, std::size_t bytes)
      : stream(stream), memory(memory), bytes(bytes), supplies_memory(true) {}

  cudaStream_t stream;
  void* memory = nullptr;
  std::size_t bytes = 0;
  bool supplies_memory = false;
};

namespace detail {

// The default pool gives its memory back at every synchronisation, and mapping it again outlasts most calls.
inline cudaMemPool_t own_pool() {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const int device = current_device();
  const std::lock_guard<std::mutex> lock(mutex);
  cudaMemPool_t& pool = pools[device];
  if (pool != nullptr) return pool;

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  // The first call may come while a graph is being captured.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
  cudaError_t result = cudaMemGetInfo(&free_bytes, &all_bytes);
  std::uint64_t bytes_kept = all_bytes / tuning::memory_over_pool;
  if (result == cudaSuccess) result = cudaMemPoolCreate(&pool, &properties);
  if (result == cudaSuccess)
    result = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes_kept);
  cudaThreadExchangeStreamCaptureMode(&mode);
  check(result, "make a memory pool (supply the temporary memory instead)");
  return pool;
}

// Temporary memory, freed in stream order. A call adds up room_for() each array, then takes them in turn.
class scratch {
 public:
  template <class T>
  static constexpr std::size_t room_for(int64_t count) {
    return count == 0 ? 0 : count * sizeof(T) + alignof(T) - 1;
  }

  scratch(const execution& where, std::size_t bytes)
      : owned_(nullptr, {where.stream}), next_(where.memory), left_(bytes) {
    if (bytes == 0) return;
    if (!where.supplies_memory) {
      check(cudaMallocFromPoolAsync(&next_, bytes, own_pool(), where.stream), "allocate temporary memory");
      owned_.reset(next_);
    } else if (where.memory == nullptr || where.bytes < bytes) {
      throw error("the call needs " + std::to_string(bytes) + " bytes of temporary memory, but got " +
                  std::to_string(where.memory == nullptr ? 0 : where.bytes) + "; see scratch_bytes()");
    }
  }

  template <class T>
  T* take(int64_t count) {
    if (count == 0) return nullptr;
    T* const taken = static_cast<T*>(std::align(alignof(T), count * sizeof(T), next_, left_));
    next_ = taken + count;
    left_ -= count * sizeof(T);
    return taken;
  }

 private:
  struct release {
    cudaStream_t stream;
    void operator()(void* memory) const { cudaFreeAsync(memory, stream); }
  };

  std::unique_ptr<void, release> owned_;
  void* next_;
  std::size_t left_;
};

}  // namespace detail
}  // namespace warpfit
