#include <kernels.hpp>
#include <warpfit/for_each.cuh>

__global__ void count_up(int* values) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  values[i] = i;
}

int last_doubled(int count) {
  int* values = nullptr;
  cudaMalloc(&values, count * sizeof(int));
  count_up<<<(count + BLOCK - 1) / BLOCK, BLOCK>>>(values);
  warpfit::for_each(count, [=] __device__(int i) { values[i] *= 2; });
  int last = 0;
  cudaMemcpy(&last, values + count - 1, sizeof last, cudaMemcpyDeviceToHost);
  return last;
}
