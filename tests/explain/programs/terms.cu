// A kernel for each resource of the time model, and some on which the usual advice would be wrong.
#include <thrust/device_ptr.h>
#include <thrust/fill.h>

#include <cstdio>

constexpr int wave = 132 * 8;
constexpr int block = 256;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void dram(float4* to, const float4* from) { to[thread_index()] = from[thread_index()]; }

__global__ void l2(float4* to, const float4* table) {
  float4 sum{};
#pragma unroll
  for (int row = 0; row < 32; ++row) {
    const float4 own = table[(row * 4099 * 32 + thread_index() * 5) % (1 << 18)];
    sum = {sum.x + own.x, sum.y + own.y, sum.z + own.z, sum.w + own.w};
  }
  to[thread_index()] = sum;
}

__global__ void l1(float* to) {
  __shared__ float tile[block * 32];
  for (int row = 0; row < 32; ++row) tile[threadIdx.x * 32 + row] = row;
  __syncthreads();
  to[thread_index()] = tile[threadIdx.x];
}

__global__ void issue(float* to) {
  float value = threadIdx.x;
#pragma unroll 50
  for (int round = 0; round < 1000; ++round) value = value * 0.5F + 1;
  to[thread_index()] = value;
}

__global__ void latency(int* next) {
  int at = 0;
  for (int step = 1; step < 1000; ++step) at = next[at] + 64 * step;
  next[threadIdx.x] = at;
}

__global__ void starts(float* to) {
  if (threadIdx.x == 0) to[blockIdx.x] = 1;
}

__global__ void atomics(float* sum) { atomicAdd(sum, 1); }

__global__ void launch(float* to) { to[threadIdx.x] = 1; }

__global__ void tensor(float* to) {
  float sums[4][4] = {};
#pragma unroll 5
  for (int round = 0; round < 400; ++round) {
    for (float(&sum)[4] : sums) {
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, "
          "{%0,%1,%2,%3};"
          : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
          : "r"(0));
    }
  }
  to[thread_index()] = sums[0][0] + sums[1][1] + sums[2][2] + sums[3][3];
}

__device__ void add_column(float* sums, const float* matrix, int index) { sums[index] += matrix[32 * index]; }

__global__ void column(float* totals, const float* cells) {
  add_column(totals, cells, thread_index());  // the caller
}

// Some blocks bounce far longer than others, but no array has a length.
__global__ void trace_paths(float* to) {
  float light = threadIdx.x;
  for (int bounce = 0; bounce < (blockIdx.x == 900 ? 20000 : 10); ++bounce) light = light * 0.5F + 1;
  to[thread_index()] = light;
}

template <class T>
T* zeros(int count) {
  T* buffer = nullptr;
  cudaMalloc(&buffer, count * sizeof(T));
  cudaMemset(buffer, 0, count * sizeof(T));
  return buffer;
}

int main() {
  constexpr int many = 1 << 21;
  float* const floats = zeros<float>(4 * many);
  auto* const vectors = reinterpret_cast<float4*>(floats);
  float4* const source = zeros<float4>(many);
  cudaEvent_t events[2];
  for (cudaEvent_t& event : events) cudaEventCreate(&event);
  cudaEventRecord(events[0]);
  dram<<<many / block, block>>>(vectors, source);
  cudaEventRecord(events[1]);
  l2<<<wave, block>>>(vectors, source);
  l1<<<wave, block>>>(floats);
  issue<<<wave, block>>>(floats);
  latency<<<1, 1>>>(zeros<int>(64 * 1000));
  starts<<<100'000, 32>>>(floats);
  atomics<<<wave, block>>>(floats);
  launch<<<1, 32>>>(floats);
  tensor<<<132, block>>>(floats);
  column<<<wave / 2, block>>>(floats, reinterpret_cast<float*>(source));
  trace_paths<<<wave, block>>>(floats);
  thrust::fill_n(thrust::device_ptr<float>(floats), 20'000, 1);

  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  float host[256];
  cudaMemcpyAsync(host, floats, sizeof host, cudaMemcpyDeviceToHost, stream);
  cudaDeviceSynchronize();
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, events[0], events[1]);
  std::printf("%f\n", 1000 * milliseconds);
}
