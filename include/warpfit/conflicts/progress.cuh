#pragma once

#include "../execution.cuh"

namespace warpfit::detail {

inline constexpr int uncoloured = -1;

// What the kernels of one pass over the uncoloured items tell the host. It starts as zeros.
struct progress {
  int highest_degree;
  int items_from_first_fault;  // counted from the end, so that zero means no fault
  int64_t faulty_index;
  unsigned last_busy_round;
  int stuck;  // items that the pass leaves uncoloured
  int walkers;
};

template <class T>
void copy_and_wait(T* to, const T* from, int64_t count, cudaStream_t stream) {
  check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream), "build the schedule");
  check(cudaStreamSynchronize(stream), "build the schedule (are the footprints on the device?)");
}

inline progress wait_for(const progress* on_device, cudaStream_t stream) {
  progress now{};
  copy_and_wait(&now, on_device, 1, stream);
  return now;
}

template <class T>
void fill_bytes(T* data, int64_t count, int byte, cudaStream_t stream) {
  if (count != 0) check(cudaMemsetAsync(data, byte, count * sizeof(T), stream), "clear temporary memory");
}

}  // namespace warpfit::detail
