#pragma once

#include "detail/memory.cuh"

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

// Temporary memory, freed in stream order. A call adds up room_for() each array, then takes them in turn.
class scratch {
 public:
  template <class T>
  static constexpr std::size_t room_for(int64_t count) {
    return count == 0 ? 0 : count * sizeof(T) + alignof(T) - 1;
  }

  // What outlives the call that makes it may outlive its stream too.
  enum class lifetime { call, object };

  scratch() = default;
  scratch(const execution& where, std::size_t bytes, lifetime span = lifetime::call)
      : next_(where.memory), left_(bytes) {
    if (bytes == 0) return;
    if (where.supplies_memory) {
      if (where.memory != nullptr && where.bytes >= bytes) return;
      throw error("the call needs " + std::to_string(bytes) + " bytes of temporary memory, but got " +
                  std::to_string(where.memory == nullptr ? 0 : where.bytes) + "; see scratch_bytes()");
    }
    device_memory& source = device_memory::current();
    if (is_capturing(where.stream)) {
      next_ = source.allocate_for_graph(bytes, where.stream);
    } else {
      const device_memory::allocation made = source.allocate(bytes, where.stream);
      next_ = made.memory;
      owned_ = {made.memory, release{span == lifetime::object ? &source : nullptr, made, where.stream}};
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
    void operator()(void* memory) const {
      if (retires_to != nullptr) return retires_to->retire(made);
      cudaFreeAsync(memory, stream);
    }

    device_memory* retires_to;
    device_memory::allocation made;
    cudaStream_t stream;
  };

  std::unique_ptr<void, release> owned_;
  void* next_ = nullptr;
  std::size_t left_ = 0;
};

}  // namespace detail
}  // namespace warpfit
