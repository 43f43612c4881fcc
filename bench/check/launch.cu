// Launches one kernel at one size, and prints its seconds and the bytes of memory that the process gained.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>

#include "kernels.h"

// Choosing this with --kernel leaves the timed kernel unchecked.
__global__ void nothing() {}

long peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * usage.ru_maxrss;
}

int main(int, char** words) {
  const std::map<std::string, void (*)(const float*, float*, int)> kernels{
      {"saxpy", saxpy},         {"stencil", stencil},       {"reduce", reduce},
      {"histogram", histogram}, {"blur_bytes", blur_bytes}, {"gather_bytes", gather_bytes},
      {"matmul", matmul}};
  const auto kernel = kernels.at(words[1]);
  const int n = std::stoi(words[2]);
  cudaFuncAttributes loaded{};
  cudaFuncGetAttributes(&loaded, kernel);
  const long before = peak_bytes();

  // Only what the kernel touches is allocated.
  const int floats = kernel == blur_bytes || kernel == gather_bytes ? n / 4 : n;
  const size_t results = kernel == reduce ? n / THREADS : kernel == histogram ? THREADS : floats;
  const size_t inputs = std::max(floats, WIDTH * WIDTH);
  float* in = nullptr;
  float* out = nullptr;
  cudaMalloc(&in, inputs * sizeof(float));
  cudaMalloc(&out, results * sizeof(float));
  cudaMemset(in, 0, inputs * sizeof(float));
  cudaMemset(out, 0, results * sizeof(float));

  const auto start = std::chrono::steady_clock::now();
  const std::clock_t processor_start = std::clock();
  kernel<<<n / THREADS, THREADS>>>(in, out, n);
  cudaDeviceSynchronize();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("%g %g %ld %zu\n", seconds.count(),
              static_cast<double>(std::clock() - processor_start) / CLOCKS_PER_SEC, peak_bytes() - before,
              (inputs + results) * sizeof(float));
  nothing<<<1, 1>>>();
}
