// Each kernel with its data, the launch that a programmer might have guessed, and the shapes that it can
// take.
#pragma once

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/scan.h>
#include <thrust/tabulate.h>

#include <functional>
#include <map>
#include <string>

#include "kernels.cuh"

struct Shape {
  dim3 grid;
  dim3 block;
  unsigned shared = 0;
};

enum class Grid { covers_items, is_free, is_held };

struct Result {
  void* data;
  size_t bytes;
  float tolerance = 0;  // for floats whose order of summing changes; otherwise bytes must be equal
};

struct Case {
  const void* kernel;
  std::function<void(const Shape&)> launch;
  Shape guess;
  Grid grid;
  dim3 items;
  Result result;
  const void* copy_source = nullptr;  // where cudaMemcpyAsync can do the same job
};

template <class... Parameters>
Case make_case(Shape guess, Grid grid, dim3 items, Result result, void (*kernel)(Parameters...),
               std::type_identity_t<Parameters>... arguments) {
  return {reinterpret_cast<const void*>(kernel),
          [=](const Shape& shape) { kernel<<<shape.grid, shape.block, shape.shared>>>(arguments...); },
          guess,
          grid,
          items,
          result};
}

inline dim3 cover(dim3 items, dim3 block) {
  return {(items.x + block.x - 1) / block.x, (items.y + block.y - 1) / block.y,
          (items.z + block.z - 1) / block.z};
}

template <class... Rest>
Case covering(dim3 items, dim3 block, Result result, Rest... rest) {
  return make_case({cover(items, block), block}, Grid::covers_items, items, result, rest...);
}

// In [0, limit).
template <class T>
T* random_values(size_t count, double limit = 1) {
  static unsigned long long stream = 0;
  T* values = nullptr;
  cudaMalloc(&values, count * sizeof(T));
  thrust::tabulate(thrust::device, values, values + count,
                   [limit, seed = ++stream << 40] __device__(size_t index) {
                     unsigned long long bits = (seed + index) * 0x9e3779b97f4a7c15;
                     bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
                     return static_cast<T>(limit * static_cast<double>(bits >> 32) / 4294967296.0);
                   });
  return values;
}

template <class T>
T* zeros(size_t count) {
  return random_values<T>(count, 0);
}

inline float4* random_vectors(size_t count) {
  return reinterpret_cast<float4*>(random_values<float>(4 * count));
}

template <class Kernel>
Case image_case(Kernel kernel, int width, int height) {
  float* out = zeros<float>(width * height);
  return covering(dim3(width, height), {16, 16}, {out, 4U * width * height}, kernel,
                  random_values<float>(width * height), out, width, height);
}

template <class Kernel>
Case sparse_case(Kernel kernel, int rows, int longest, int threads_a_row) {
  int* starts = random_values<int>(rows + 1, longest);
  thrust::exclusive_scan(thrust::device, starts, starts + rows + 1, starts);
  const int entries = *thrust::device_pointer_cast(starts + rows);
  float* y = zeros<float>(rows);
  return covering(rows * threads_a_row, 1024, {y, 4U * rows}, kernel, starts,
                  random_values<int>(entries, rows), random_values<float>(entries),
                  random_values<float>(rows), y, rows);
}

using Cases = std::map<std::string, std::function<Case()>>;

inline Cases tuner_cases() {
  Cases cases;
  cases["strided_copy"] = [] {
    constexpr size_t n = 563'844'000;
    const double* in = random_values<double>(n);
    double* out = zeros<double>(n);
    Case copy = make_case({56, 384}, Grid::is_free, n, {out, 8 * n}, strided_copy, in, out, n);
    copy.copy_source = in;
    return copy;
  };
  cases["saxpy"] = [] {
    constexpr int n = 1 << 28;
    float* y = random_values<float>(n);
    return covering(n, 1, {y, 4ULL * n}, saxpy, 2.0F, random_values<float>(n), y, n);
  };
  cases["triad"] = [] {
    constexpr int n = 16'000'000;
    float4* out = random_vectors(n);
    return make_case({128, 128}, Grid::is_free, n, {out, 16 * n}, triad, random_vectors(n), random_vectors(n),
                     out, n);
  };
  cases["gather"] = [] {
    constexpr int n = 32'000'000;
    constexpr int entries = 160'000'000;
    float* out = zeros<float>(n);
    return make_case({256, 256}, Grid::is_free, n, {out, 4 * n}, gather, random_values<float>(entries),
                     random_values<int>(n, entries), out, n);
  };
  cases["black_scholes"] = [] {
    constexpr int n = 32'000'000;
    float* call = zeros<float>(n);
    return make_case({480, 128}, Grid::is_free, n, {call, 4 * n}, black_scholes, random_values<float>(n),
                     random_values<float>(n), random_values<float>(n), call, n);
  };
  cases["stencil_2d"] = [] { return image_case(stencil_2d, 8000, 6000); };
  cases["stencil_3d"] = [] {
    constexpr int side = 360;
    constexpr int n = side * side * side;
    float* out = zeros<float>(n);
    return covering({side, side, side}, {8, 8, 8}, {out, 4 * n}, stencil_3d, random_values<float>(n), out,
                    side);
  };
  cases["blur"] = [] {
    cudaMemcpyToSymbol(blur_weights, random_values<float>(25), sizeof(blur_weights), 0,
                       cudaMemcpyDeviceToDevice);
    return image_case(blur, 6000, 4000);
  };
  cases["to_grey"] = [] {
    constexpr int width = 9001;
    constexpr int height = 6003;
    auto* grey = zeros<unsigned char>(width * height);
    return covering({width, height}, {32, 32}, {grey, width * height}, to_grey,
                    random_values<unsigned char>(3 * width * height, 256), grey, width, height);
  };
  cases["mandelbrot"] = [] {
    constexpr int side = 4000;
    int* steps = zeros<int>(side * side);
    return covering({side, side}, {32, 32}, {steps, 4 * side * side}, mandelbrot, steps, side);
  };
  cases["transpose"] = [] {
    constexpr int side = 6000;
    float* out = zeros<float>(side * side);
    return covering({side, side}, {32, 32}, {out, 4 * side * side}, transpose,
                    random_values<float>(side * side), out, side);
  };
  cases["tiled_transpose"] = [] {
    constexpr int side = 8192;
    float* out = zeros<float>(side * side);
    return make_case({{side / 32, side / 32}, {32, 32}}, Grid::is_held, {1, 32}, {out, 4 * side * side},
                     tiled_transpose, random_values<float>(side * side), out, side);
  };
  cases["matmul"] = [] {
    constexpr int side = 1400;
    float* out = zeros<float>(side * side);
    return covering({side, side}, {16, 16}, {out, 4 * side * side}, matmul, random_values<float>(side * side),
                    random_values<float>(side * side), out, side);
  };
  cases["reduce"] = [] {
    constexpr int n = 100'000'000;
    float* total = zeros<float>(1);
    return make_case({64, 256, 1024}, Grid::is_free, n, {total, 4, 1e-4F}, reduce, random_values<float>(n),
                     total, n);
  };
  cases["softmax"] = [] {
    constexpr int rows = 16384;
    constexpr int columns = 3000;
    float* out = zeros<float>(rows * columns);
    return make_case({rows, 1024, 4096}, Grid::is_held, columns, {out, 4 * rows * columns, 1e-4F}, softmax,
                     random_values<float>(rows * columns), out, columns);
  };
  cases["histogram"] = [] {
    constexpr int n = 200'000'000;
    int* bins = zeros<int>(256);
    return make_case({120, 256}, Grid::is_free, n, {bins, 1024}, histogram,
                     random_values<unsigned char>(n, 256), bins, n);
  };
  cases["spmv_thread"] = [] { return sparse_case(spmv_thread, 2'000'000, 24, 1); };
  cases["spmv_warp"] = [] { return sparse_case(spmv_warp, 300'000, 200, 32); };
  cases["nbody"] = [] {
    constexpr int n = 20'000;
    float4* pulls = random_vectors(n);
    return make_case({cover(n, 1024), 1024, 16384}, Grid::covers_items, n, {pulls, 16 * n}, nbody,
                     random_vectors(n), pulls, n);
  };
  return cases;
}
