// Kernels that played no part in making the time model. A change that is made for one of them moves it to
// more_cases.cuh.
#pragma once

#include "more_cases.cuh"

__global__ void sobel(const float* in, float* out, int width, int height) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  const auto at = [=](int right, int down) { return in[(y + down) * width + x + right]; };
  const float across = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
  const float along = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
  out[y * width + x] = fabsf(across) + fabsf(along);
}

__global__ void double_image(const float* in, float* out, int width, int height) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x >= width || y >= height) return;
  const float* corner = in + y / 2 * width + x / 2;
  out[y * width + x] =
      (corner[0] + corner[x % 2] + corner[y % 2 * width] + corner[y % 2 * width + x % 2]) / 4;
}

__global__ void planes_to_pixels(const float* planes, float* pixels, int n) {
  const int i = THREAD_X;
  if (i >= n) return;
  for (int channel = 0; channel < 3; ++channel) pixels[3 * i + channel] = planes[channel * n + i];
}

__global__ void multiply_complex(const float2* a, const float2* b, float2* out, int n) {
  const int i = THREAD_X;
  if (i < n) out[i] = make_float2(a[i].x * b[i].x - a[i].y * b[i].y, a[i].x * b[i].y + a[i].y * b[i].x);
}

__global__ void relu_backward(const float* in, const float* slopes, float* out, int n) {
  for (int i = THREAD_X; i < n; i += GRID_THREADS) out[i] = in[i] > 0.5F ? slopes[i] : 0;
}

__global__ void adam_step(const float* slopes, const float* means, const float* squares, float* steps,
                          int n) {
  for (int i = THREAD_X; i < n; i += GRID_THREADS) {
    const float slope = slopes[i];
    steps[i] =
        (0.9F * means[i] + 0.1F * slope) * rsqrtf(0.999F * squares[i] + 0.001F * slope * slope + 1e-8F);
  }
}

__global__ void dot_product(const float* a, const float* b, float* total, int n) {
  float sum = 0;
  for (int i = THREAD_X; i < n; i += GRID_THREADS) sum += a[i] * b[i];
  sum = halving_sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

__global__ void centre_rows(const float* in, float* out, int columns) {
  const int row = blockIdx.x * columns;
  float sum = 0;
  for (int column = threadIdx.x; column < columns; column += blockDim.x) sum += in[row + column];
  const float mean = halving_sum(sum) / columns;
  for (int column = threadIdx.x; column < columns; column += blockDim.x)
    out[row + column] = in[row + column] - mean + 2;
}

__global__ void matrix_vector(const float* matrix, const float* x, float* y, int rows, int columns) {
  const int row = THREAD_X / 32;
  if (row >= rows) return;
  float sum = 0;
  for (int column = threadIdx.x % 32; column < columns; column += 32)
    sum += matrix[row * columns + column] * x[column];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) y[row] = sum;
}

__global__ void bitonic_step(const int* in, int* out, int n, int gap, int run) {
  const int i = THREAD_X;
  if (i >= n) return;
  const bool keeps_lower = ((i & gap) == 0) == ((i & run) == 0);
  out[i] = keeps_lower ? min(in[i], in[i ^ gap]) : max(in[i], in[i ^ gap]);
}

__global__ void find_buckets(const int* bounds, const int* keys, int* buckets, int n, int count) {
  const int i = THREAD_X;
  if (i >= n) return;
  int low = 0;
  for (int step = count / 2; step > 0; step /= 2) low += bounds[low + step] <= keys[i] ? step : 0;
  buckets[i] = low;
}

__global__ void hash_rounds(const unsigned* keys, unsigned* hashes, int n, int rounds) {
  for (int i = THREAD_X; i < n; i += GRID_THREADS) {
    unsigned bits = keys[i];
    for (int round = 0; round < rounds; ++round) bits = (bits ^ bits >> 15) * 0x2c1b3c6d;
    hashes[i] = bits;
  }
}

__global__ void differences(const double* in, double* out, int n) {
  for (int i = THREAD_X; i < n; i += GRID_THREADS) out[i] = in[i] - 2 * in[i + 1] + in[i + 2];
}

__global__ void divergence_3d(const float4* flow, float* out, int side) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  const int z = THREAD_Z;
  if (max(x, max(y, z)) >= side - 1) return;
  const int at = (z * side + y) * side + x;
  out[at] = flow[at + 1].x + flow[at + side].y + flow[at + side * side].z - flow[at].w;
}

__global__ void apply_palette(const unsigned char* indices, const unsigned* palette, unsigned* colours,
                              int n) {
  const int i = THREAD_X;
  if (i < n) colours[i] = palette[indices[i]];
}

inline Cases unseen_cases() {
  constexpr int n = 1 << 24;
  constexpr int few = 3'000'000;
  Cases cases;
  cases["sobel"] = [] { return image_case(sobel, 4500, 3000); };
  cases["double_image"] = [] { return image_case(double_image, 4500, 3000); };
  cases["planes_to_pixels"] = [] {
    float* pixels = zeros<float>(n);
    return covering(n / 3, 32, {pixels, 4 * n}, planes_to_pixels, random_values<float>(n), pixels, n / 3);
  };
  cases["multiply_complex"] = [] {
    auto* out = reinterpret_cast<float2*>(zeros<float>(n));
    return covering(n / 2, 1024, {out, 4 * n}, multiply_complex,
                    reinterpret_cast<float2*>(random_values<float>(n)),
                    reinterpret_cast<float2*>(random_values<float>(n)), out, n / 2);
  };
  cases["relu_backward"] = [] {
    float* out = zeros<float>(n);
    return make_case({128, 256}, Grid::is_free, n, {out, 4 * n}, relu_backward, random_values<float>(n),
                     random_values<float>(n), out, n);
  };
  cases["adam_step"] = [] {
    float* steps = zeros<float>(n);
    return make_case({320, 512}, Grid::is_free, n, {steps, 4 * n}, adam_step, random_values<float>(n),
                     random_values<float>(n), random_values<float>(n), steps, n);
  };
  cases["dot_product"] = [] {
    float* total = zeros<float>(1);
    return make_case({32, 256, 1024}, Grid::is_free, n, {total, 4, 1e-4F}, dot_product,
                     random_values<float>(n), random_values<float>(n), total, n);
  };
  cases["centre_rows"] = [] {
    constexpr int columns = 2048;
    float* out = zeros<float>(n);
    return make_case({n / columns, 32, 128}, Grid::is_held, columns, {out, 4 * n, 1e-4F}, centre_rows,
                     random_values<float>(n), out, columns);
  };
  cases["matrix_vector"] = [] {
    constexpr int rows = 12'000;
    constexpr int columns = 2000;
    float* y = zeros<float>(rows);
    return covering(32 * rows, 1024, {y, 4 * rows}, matrix_vector, random_values<float>(rows * columns),
                    random_values<float>(columns), y, rows, columns);
  };
  cases["bitonic_step"] = [] {
    int* out = zeros<int>(n);
    return covering(n, 1024, {out, 4 * n}, bitonic_step, random_values<int>(n, 1e9), out, n, 4096, 65536);
  };
  cases["find_buckets"] = [] {
    constexpr int count = 4096;
    int* bounds = random_values<int>(count, 200);
    thrust::exclusive_scan(thrust::device, bounds, bounds + count, bounds);
    int* buckets = zeros<int>(2 * few);
    return covering(2 * few, 32, {buckets, 8 * few}, find_buckets, bounds,
                    random_values<int>(2 * few, 100 * count), buckets, 2 * few, count);
  };
  cases["hash_rounds"] = [] {
    auto* hashes = zeros<unsigned>(few);
    return make_case({200, 128}, Grid::is_free, few, {hashes, 4 * few}, hash_rounds,
                     random_values<unsigned>(few, 4e9), hashes, few, 100);
  };
  cases["differences"] = [] {
    double* out = zeros<double>(4 * few);
    return make_case({64, 1024}, Grid::is_free, 4 * few, {out, 32 * few}, differences,
                     random_values<double>(4 * few + 2), out, 4 * few);
  };
  cases["divergence_3d"] = [] {
    constexpr int side = 200;
    constexpr int cells = side * side * side;
    float* out = zeros<float>(cells);
    return covering({side, side, side}, {4, 4, 4}, {out, 4 * cells}, divergence_3d, random_vectors(cells),
                    out, side);
  };
  cases["apply_palette"] = [] {
    auto* colours = zeros<unsigned>(n);
    return covering(n, 64, {colours, 4 * n}, apply_palette, random_values<unsigned char>(n, 256),
                    random_values<unsigned>(256, 4e9), colours, n);
  };
  return cases;
}
