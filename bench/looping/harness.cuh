// What the looping programs share. With -DMEASURE they also time themselves, by code that owes nothing to
// warpfit.
#pragma once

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
  std::vector<T> values(count);
  unsigned state = 1;
  for (T& value : values) {
    state = state * 1664525 + 1013904223;
    value =
        range != 0 ? static_cast<T>((state >> 8) % range) : static_cast<T>(0.5F + (state >> 8) * 0x1p-24F);
  }
  T* buffer = nullptr;
  cudaMalloc(&buffer, count * sizeof(T));
  cudaMemcpy(buffer, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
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
  std::vector<T> values(count);
  if (cudaMemcpy(values.data(), buffer, count * sizeof(T), cudaMemcpyDeviceToHost) != cudaSuccess)
    std::exit(1);
  double sum = 0;
  for (const T value : values) sum += static_cast<double>(value);
  std::printf("result %.6e\n", sum);
}
