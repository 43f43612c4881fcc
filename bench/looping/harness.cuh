// What the looping programs share. With -DMEASURE they also time themselves, by code that owes nothing to
// warpfit.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

// Which shapes are right for a kernel, for the sweep.
enum class Grid { covers, stays, strides };

#ifdef MEASURE
#include "measure.cuh"
#else
template <class Step>
void loop(Grid, int steps, const Step& step) {
  for (int done = 0; done < steps; ++done) step();
}
#endif

// Floats in [0.5, 1.5), or integers below `range`.
template <class T>
T* input(size_t count, unsigned range = 0) {
  // They repeat, so that large inputs take little of the program's time.
  constexpr size_t period = 1048583;
  std::vector<T> values(std::min(count, period));
  unsigned state = 1;
  for (T& value : values) {
    state = state * 1664525 + 1013904223;
    value =
        range != 0 ? static_cast<T>((state >> 8) % range) : static_cast<T>(0.5F + (state >> 8) * 0x1p-24F);
  }
  T* buffer = nullptr;
  cudaMalloc(&buffer, count * sizeof(T));
  cudaMemcpy(buffer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  for (size_t done = values.size(); done < count; done *= 2)
    cudaMemcpy(buffer + done, buffer, std::min(done, count - done) * sizeof(T), cudaMemcpyDeviceToDevice);
  return buffer;
}

template <class T>
T* output(size_t count) {
  T* buffer = nullptr;
  cudaMalloc(&buffer, count * sizeof(T));
  cudaMemset(buffer, 0, count * sizeof(T));
  return buffer;
}

template <class T>
void print_sum(const T* buffer, size_t count) {
  // Of a large result, both ends.
  const size_t half = std::min<size_t>(count / 2, 1 << 22);
  std::vector<T> values(std::min(count, 2 * half + 1));
  const size_t rest = values.size() - half;
  if (cudaMemcpy(values.data(), buffer, half * sizeof(T), cudaMemcpyDeviceToHost) != cudaSuccess ||
      cudaMemcpy(&values[half], buffer + count - rest, rest * sizeof(T), cudaMemcpyDeviceToHost) !=
          cudaSuccess)
    std::exit(1);
  double sum = 0;
  for (const T value : values) sum += static_cast<double>(value);
  std::printf("result %.6e\n", sum);
}
