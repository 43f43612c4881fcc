// Prints what the driver says about occupancy, a line for each case:
//   registers, static shared bytes, threads, dynamic shared bytes, blocks an SM
#include <cstdio>

template <int registers, int shared_floats>
__global__ void __maxnreg__(registers) hungry(float* data) {
  __shared__ float tile[shared_floats];
  float kept[registers];
#pragma unroll
  for (int index = 0; index < registers; ++index) kept[index] = data[threadIdx.x + 1024 * index];
  tile[threadIdx.x % shared_floats] = kept[0];
  __syncthreads();
#pragma unroll
  for (int index = 0; index < registers; ++index)
    data[threadIdx.x + 999 * index] = kept[index] * tile[index % shared_floats];
}

int main() {
  int most_shared = 0;
  cudaDeviceGetAttribute(&most_shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
  for (auto* kernel : {hungry<24, 1>, hungry<33, 100>, hungry<41, 3000>, hungry<64, 7>, hungry<72, 12000>,
                       hungry<100, 1>, hungry<169, 33>, hungry<255, 1>}) {
    cudaFuncAttributes attributes{};
    cudaFuncGetAttributes(&attributes, kernel);
    const int room = most_shared - static_cast<int>(attributes.sharedSizeBytes);
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room);
    for (int threads = 1; threads <= 1024; threads += 31) {
      for (int shared = 0; shared <= room + 2000; shared += 997) {
        int blocks = 0;
        if (cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared) != cudaSuccess)
          return 1;
        std::printf("%d %zu %d %d %d\n", attributes.numRegs, attributes.sharedSizeBytes, threads, shared,
                    blocks);
      }
    }
  }
}
