// Programs whose launches are too long to run dozens of times on the CPU, and one with kernels for several
// shards.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

__global__ void churn(unsigned* values, int count, int rounds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  unsigned value = i;
  for (int round = 0; round < rounds; ++round) value = value * 1664525U + 1013904223U;
  values[i] = value;
}

// Right only in blocks of 8, but only its last items show that.
__global__ void mark_late_lanes(unsigned* values, int count, int first) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = i < first ? i : threadIdx.x;
}

__global__ void number(unsigned* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = i;
}

__global__ void triple(unsigned* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= 3;
}

int main(int words, char** word) {
  const std::string name = word[1];
  const int count = words > 2 ? std::atoi(word[2]) : 100'000;
  unsigned* values = nullptr;
  cudaMalloc(&values, count * sizeof(unsigned));
  const int threads = 8;
  if (name == "churn") {
    churn<<<(count + 7) / 8, 8>>>(values, count, 3000);
  } else if (name == "late_lanes") {
    mark_late_lanes<<<(count + 7) / 8, 8>>>(values, count, count / 3);
  } else if (name == "two_kernels") {
    number<<<(count + threads - 1) / threads, threads>>>(values, count);
    triple<<<(count + threads - 1) / threads, threads>>>(values, count);
  } else if (name == "one_kernel") {
    number<<<(count + 7) / 8, 8>>>(values, count);
  } else {
    return 1;
  }
  std::vector<unsigned> results(count);
  cudaMemcpy(results.data(), values, count * sizeof(unsigned), cudaMemcpyDeviceToHost);
  std::printf("%u\n", results.back());
  cudaFree(values);
}
