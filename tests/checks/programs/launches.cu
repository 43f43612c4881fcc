#include <cooperative_groups.h>

#include "twins.cuh"

__global__ void nothing() {}
__global__ void __launch_bounds__(128) bounded() {}

__global__ void tiled(int* out) {
  __shared__ int tile[4096];
  tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[0];
}

// Optimised, it keeps all this in registers. Unoptimised, it needs few.
__global__ void greedy(volatile float* data) {
  float kept[96];
  data += 96 * threadIdx.x;
#pragma unroll
  for (int index = 0; index < 96; ++index) kept[index] = data[index];
#pragma unroll
  for (int index = 0; index < 96; ++index) data[index] = kept[95 - index];
}

__global__ void rotate(int* values) {
  values[blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  const int next = values[(blockIdx.x + 1) % gridDim.x];
  cooperative_groups::this_grid().sync();
  values[blockIdx.x] = next;
}

__global__ void odd_from_even(const int* __restrict__ even, int* odd) {
  odd[2 * threadIdx.x] = even[2 * threadIdx.x] + 1;
}

// The fixed pointers share a buffer, and even a range of it, but no byte.
void in_place(bool fixed) {
  int* values = filled(64, 5);
  odd_from_even<<<1, 32>>>(values, values + fixed);  // in_place warns restrict-overlap
  expect(values + 63, 6);
}

void tall_grid(bool fixed) {
  nothing<<<fixed ? dim3(70000, 1) : dim3(1, 70000), 32>>>();  // tall_grid finds invalid-launch
}

void empty_input(bool fixed) {
  const int n = 0;
  nothing<<<1, 1>>>();
  if (n > 0 || !fixed) nothing<<<(n + 255) / 256, 256>>>();  // empty_input finds invalid-launch
}

void swapped(bool fixed) {
  nothing<<<fixed ? 4000 : 256, fixed ? 256 : 4000>>>();  // swapped finds invalid-launch
}

void over_bound(bool fixed) {
  bounded<<<1, fixed ? 128 : 256>>>();  // over_bound finds invalid-launch
}

void registers(bool fixed) {
  greedy<<<1, fixed ? 512 : 1024>>>(filled(96 * 1024, 1.0F));  // registers finds invalid-launch
}

void no_opt_in(bool fixed) {
  if (fixed) cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 40000);
  tiled<<<1, 32, 40000>>>(unwritten<int>(32));  // no_opt_in finds invalid-launch
}

void large_tile(bool fixed) {
  const int bytes = fixed ? 100000 : 240000;
  cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  tiled<<<1, 32, bytes>>>(unwritten<int>(32));  // large_tile finds invalid-launch
}

void not_resident(bool fixed) {
  int* values = unwritten<int>(5000);
  void* arguments[] = {&values};
  // not_resident finds invalid-launch
  cudaLaunchCooperativeKernel(rotate, fixed ? 300 : 5000, 1, arguments);
  expect(values + 7, 8);
}

int main(int, char** words) {
  return run_case(words, {CASE(in_place), CASE(tall_grid), CASE(empty_input), CASE(swapped), CASE(over_bound),
                          CASE(registers), CASE(no_opt_in), CASE(large_tile), CASE(not_resident)});
}
