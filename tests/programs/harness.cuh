// What the test programs share. Each checks its own results on the host, and owes nothing to warpfit.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)

inline void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "%s (%s)\n", what, cudaGetErrorString(cudaGetLastError()));
  std::exit(1);
}

// Whole numbers from 1 to 7, whose sums are exact in any order.
template <class T>
std::vector<T> pattern(size_t count) {
  std::vector<T> values(count);
  for (size_t index = 0; index < count; ++index)
    values[index] = static_cast<T>(1 + (index * 2654435761U >> 9) % 7);
  return values;
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* buffer = nullptr;
  require(cudaMalloc(&buffer, values.size() * sizeof(T)) == cudaSuccess, "no memory");
  cudaMemcpy(buffer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return buffer;
}

template <class T>
T* zeros(size_t count) {
  return upload(std::vector<T>(count));
}

template <class T>
std::vector<T> download(const T* buffer, size_t count) {
  std::vector<T> values(count);
  require(cudaDeviceSynchronize() == cudaSuccess, "a kernel failed");
  cudaMemcpy(values.data(), buffer, count * sizeof(T), cudaMemcpyDefault);
  return values;
}

template <class T>
void expect(const T* buffer, const std::vector<T>& wanted) {
  require(download(buffer, wanted.size()) == wanted, "wrong results");
}

template <class T>
std::vector<T> doubled(std::vector<T> values) {
  for (T& value : values) value *= 2;
  return values;
}

inline int run_case(const std::map<std::string, void (*)()>& cases, const char* name) {
  cases.at(name)();
  require(cudaDeviceSynchronize() == cudaSuccess, "a kernel failed");
  std::puts("results are right");
  return 0;
}
