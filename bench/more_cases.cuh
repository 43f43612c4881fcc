// Kernels that the time model was made with, beside those of the tuner's benchmark.
#pragma once

#include "cases.cuh"

__global__ void rgba_to_luma(const uchar4* pixels, float* luma, int n) {
  const int i = THREAD_X;
  if (i >= n) return;
  const uchar4 pixel = pixels[i];
  luma[i] = (0.299F * pixel.x + 0.587F * pixel.y + 0.114F * pixel.z) * pixel.w / 255;
}

__global__ void move_particles(const float* particles, float* moved, int n) {
  const int i = THREAD_X;
  if (i >= n) return;
  for (int axis = 0; axis < 3; ++axis)
    moved[3 * i + axis] = particles[6 * i + axis] + particles[6 * i + 3 + axis];
}

__global__ void gelu(const float* in, float* out, int n) {
  for (int i = THREAD_X; i < n; i += GRID_THREADS) {
    const float x = in[i];
    out[i] = 0.5F * x * (1 + tanhf(0.7978846F * (x + 0.044715F * x * x * x)));
  }
}

__global__ void horner(const double* in, double* out, int n, int degree) {
  for (int i = THREAD_X; i < n; i += GRID_THREADS) {
    const double x = in[i];
    double sum = 0;
    for (int power = 0; power < degree; ++power) sum = sum * x + 0.5;
    out[i] = sum;
  }
}

__global__ void fir(const float* signal, const float* taps, float* out, int n, int length) {
  const int i = THREAD_X;
  if (i >= n) return;
  float sum = 0;
  for (int tap = 0; tap < length; ++tap) sum += taps[tap] * signal[i + tap];
  out[i] = sum;
}

__global__ void halve_image(const float* in, float* out, int width, int height) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x >= width || y >= height) return;
  const float* corner = in + 4 * y * width + 2 * x;
  out[y * width + x] = (corner[0] + corner[1] + corner[2 * width] + corner[2 * width + 1]) / 4;
}

__global__ void rotate_image(const float* in, float* out, int side) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x >= side || y >= side) return;
  const int from_x = (866 * x + 500 * y) / 1000 % side;
  const int from_y = (866 * y + 500 * (side - x)) / 1000 % side;
  out[y * side + x] = in[from_y * side + from_x];
}

__global__ void life(const unsigned char* cells, unsigned char* next, int side) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x < 1 || y < 1 || x >= side - 1 || y >= side - 1) return;
  int alive = 0;
  for (int row = y - 1; row <= y + 1; ++row)
    alive += cells[row * side + x - 1] + cells[row * side + x] + cells[row * side + x + 1];
  next[y * side + x] = alive == 3 || (alive == 4 && cells[y * side + x] != 0);
}

__global__ void column_sums(const float* matrix, float* sums, int columns, int rows) {
  const int column = THREAD_X;
  if (column >= columns) return;
  float sum = 0;
  for (int row = 0; row < rows; ++row) sum += matrix[row * columns + column];
  sums[column] = sum;
}

__global__ void row_norms(const float* matrix, float* norms, int columns) {
  float sum = 0;
  for (int column = threadIdx.x; column < columns; column += blockDim.x) {
    const float value = matrix[blockIdx.x * columns + column];
    sum += value * value;
  }
  sum = halving_sum(sum);
  if (threadIdx.x == 0) norms[blockIdx.x] = sqrtf(sum);
}

__global__ void count_below(const int* in, int* total, int n, int limit) {
  int count = 0;
  for (int i = THREAD_X; i < n; i += GRID_THREADS) count += in[i] < limit;
  for (int distance = 16; distance > 0; distance /= 2) count += __shfl_down_sync(~0U, count, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(total, count);
}

__global__ void nearest_centre(const float4* points, const float4* centres, int* labels, int n, int count) {
  const int i = THREAD_X;
  if (i >= n) return;
  const float4 point = points[i];
  float least = 1e30F;
  int label = 0;
  for (int centre = 0; centre < count; ++centre) {
    const float3 way =
        make_float3(centres[centre].x - point.x, centres[centre].y - point.y, centres[centre].z - point.z);
    const float distance = way.x * way.x + way.y * way.y + way.z * way.z;
    if (distance < least) label = centre;
    least = fminf(least, distance);
  }
  labels[i] = label;
}

__global__ void collatz(const int* starts, int* steps, int n) {
  const int i = THREAD_X;
  if (i >= n) return;
  int count = 0;
  for (unsigned long long value = starts[i] + 1; value != 1; ++count)
    value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  steps[i] = count;
}

__global__ void embed(const float* table, const int* tokens, float* out, int n, int width) {
  for (int i = THREAD_X; i < n; i += GRID_THREADS) out[i] = table[tokens[i / width] * width + i % width];
}

// Its threads stride through the banks.
__global__ void tree_maximum(const int* in, int* highest, int n) {
  extern __shared__ int tree[];
  const int i = THREAD_X;
  tree[threadIdx.x] = i < n ? in[i] : 0;
  for (int gap = 1; gap < blockDim.x; gap *= 2) {
    __syncthreads();
    const int at = 2 * gap * threadIdx.x;
    if (at + gap < blockDim.x) tree[at] = max(tree[at], tree[at + gap]);
  }
  if (threadIdx.x == 0) atomicMax(highest, tree[0]);
}

inline Cases more_cases() {
  constexpr int n = 24'000'000;
  constexpr int side = 5000;
  constexpr int few = 2'000'000;
  Cases cases;
  cases["rgba_to_luma"] = [] {
    float* luma = zeros<float>(n);
    return covering(n, 64, {luma, 4 * n}, rgba_to_luma,
                    reinterpret_cast<uchar4*>(random_values<unsigned char>(4 * n, 256)), luma, n);
  };
  cases["move_particles"] = [] {
    float* moved = zeros<float>(3 * n / 4);
    return covering(n / 4, 1024, {moved, 3 * n}, move_particles, random_values<float>(6 * n / 4), moved,
                    n / 4);
  };
  cases["gelu"] = [] {
    float* out = zeros<float>(n);
    return make_case({256, 128}, Grid::is_free, n, {out, 4 * n}, gelu, random_values<float>(n), out, n);
  };
  cases["horner"] = [] {
    double* out = zeros<double>(few);
    return make_case({100, 256}, Grid::is_free, few, {out, 8 * few}, horner, random_values<double>(few), out,
                     few, 400);
  };
  cases["fir"] = [] {
    float* out = zeros<float>(2 * few);
    return covering(2 * few, 32, {out, 8 * few}, fir, random_values<float>(2 * few + 64),
                    random_values<float>(64), out, 2 * few, 64);
  };
  cases["halve_image"] = [] {
    float* out = zeros<float>(side * side / 2);
    return covering({side, side / 2}, {8, 8}, {out, 2 * side * side}, halve_image,
                    random_values<float>(2 * side * side), out, side, side / 2);
  };
  cases["rotate_image"] = [] {
    float* out = zeros<float>(side * side);
    return covering({side, side}, {32, 32}, {out, 4 * side * side}, rotate_image,
                    random_values<float>(side * side), out, side);
  };
  cases["life"] = [] {
    auto* next = zeros<unsigned char>(side * side);
    return covering({side, side}, {8, 8}, {next, side * side}, life,
                    random_values<unsigned char>(side * side, 2), next, side);
  };
  cases["column_sums"] = [] {
    constexpr int columns = 40'000;
    float* sums = zeros<float>(columns);
    return covering(columns, 1024, {sums, 4 * columns}, column_sums, random_values<float>(n), sums, columns,
                    n / columns);
  };
  cases["row_norms"] = [] {
    constexpr int columns = 1200;
    float* norms = zeros<float>(n / columns);
    return make_case({n / columns, 1024, 4096}, Grid::is_held, columns, {norms, 4 * n / columns, 1e-4F},
                     row_norms, random_values<float>(n), norms, columns);
  };
  cases["count_below"] = [] {
    int* total = zeros<int>(1);
    return make_case({n / 256, 256}, Grid::is_free, n, {total, 4}, count_below, random_values<int>(n, 1000),
                     total, n, 300);
  };
  cases["nearest_centre"] = [] {
    int* labels = zeros<int>(few);
    return covering(few, 32, {labels, 4 * few}, nearest_centre, random_vectors(few), random_vectors(64),
                    labels, few, 64);
  };
  cases["collatz"] = [] {
    int* steps = zeros<int>(few / 2);
    return covering(few / 2, 1024, {steps, 2 * few}, collatz, random_values<int>(few / 2, 1e6), steps,
                    few / 2);
  };
  cases["embed"] = [] {
    constexpr int width = 768;
    float* out = zeros<float>(n);
    return make_case({512, 64}, Grid::is_free, n, {out, 4 * n}, embed, random_values<float>(50'000 * width),
                     random_values<int>(n / width, 50'000), out, n, width);
  };
  cases["tree_maximum"] = [] {
    int* highest = zeros<int>(1);
    return make_case({cover(4 * few, 1024), 1024, 4096}, Grid::covers_items, 4 * few, {highest, 4},
                     tree_maximum, random_values<int>(4 * few, 2e9), highest, 4 * few);
  };
  return cases;
}
