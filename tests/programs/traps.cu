// Kernels for which some fast launch is wrong, and looks right on the data that the program gives it.
//   traps CASE                     makes the launch to tune
//   traps CASE GRID BLOCK SHARED   makes that launch instead, on data that hides nothing
#include <algorithm>
#include <numeric>
#include <optional>

#include "harness.cuh"

struct Shape {
  unsigned grid;
  unsigned block;
  unsigned shared = 0;
};

std::optional<Shape> pick;

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Shape own, Arguments... arguments) {
  const Shape shape = pick.value_or(own);
  kernel<<<shape.grid, shape.block, shape.shared>>>(arguments...);
}

#ifndef ITEMS
#define ITEMS 2'000'000
#endif
constexpr int n = ITEMS;

__global__ void twice(const float* in, float* out, int count) {
  if (THREAD < count) out[THREAD] = 2 * in[THREAD];
}

void answer_already_there() {
  const auto in = pattern<float>(n);
  float* out = pick ? zeros<float>(n) : upload(doubled(in));
  launch(twice, {n / 8, 8}, upload(in), out, n);
  expect(out, doubled(in));
}

__global__ void accumulate(const float* in, float* sums, int count) {
  if (THREAD < count) sums[THREAD] += in[THREAD];
}

void zero_input() {
  const auto in = pick ? pattern<float>(n) : std::vector<float>(n);
  float* sums = zeros<float>(n);
  launch(accumulate, {n / 8, 8}, upload(in), sums, n);
  expect(sums, in);
}

template <class T, class Combine>
__device__ T halve(T value, Combine combine) {
  extern __shared__ int room[];
  T* values = reinterpret_cast<T*>(room);
  values[threadIdx.x] = value;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) values[threadIdx.x] = combine(values[threadIdx.x], values[threadIdx.x + half]);
  }
  __syncthreads();
  return values[0];
}

__device__ float block_sum(const float* in, int count) {
  float sum = 0;
  for (int i = THREAD; i < count; i += THREADS) sum += in[i];
  return halve(sum, [](float a, float b) { return a + b; });
}

__global__ void total(const float* in, float* out, int count) {
  const float sum = block_sum(in, count);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}

void halving() {
  const auto in = pattern<float>(n);
  float* out = zeros<float>(1);
  launch(total, {4, 64, 256}, upload(in), out, n);
  expect(out, {std::reduce(in.begin(), in.end())});
}

__global__ void partial_sums(const float* in, float* partials, int count) {
  const float sum = block_sum(in, count);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

void partials() {
  const auto in = pattern<float>(n);
  float* out = zeros<float>(16);
  launch(partial_sums, {16, 64, 256}, upload(in), out, n);
  const auto parts = download(out, 16);
  require(std::reduce(parts.begin(), parts.end()) == std::reduce(in.begin(), in.end()), "wrong results");
}

__global__ void largest(const int* in, int* out, int count) {
  int most = 0;
  for (int i = THREAD; i < count; i += THREADS) most = max(most, in[i]);
  most = halve(most, [](int a, int b) { return max(a, b); });
  if (threadIdx.x == 0) atomicMax(out, most);
}

// The largest value is the first, which every shape finds.
void maximum() {
  auto in = pattern<int>(n);
  int* out = zeros<int>(1);
  int* values = upload(in);
  for (int place = 0; place < (pick ? 1024 : 1); ++place) {
    const int most = 100 + place;
    cudaMemcpy(values + place, &most, sizeof(most), cudaMemcpyHostToDevice);
    launch(largest, {4, 64, 256}, values, out, n);
    expect(out, {most});
  }
}

__global__ void unguarded(const float* in, float* out) { out[THREAD] = 2 * in[THREAD]; }

// The count divides by 32 and by 5, but not by 64.
void no_guard() {
  constexpr int count = 32 * 5 * (n / 160 + 1);
  const auto in = pattern<float>(count);
  float* out = zeros<float>(count);
  require(!pick || pick->grid * pick->block == count, "out of bounds");
  launch(unguarded, {count / 8, 8}, upload(in), out);
  expect(out, doubled(in));
}

void overrun() { launch(unguarded, {1, 128}, upload(pattern<float>(128)), zeros<float>(90)); }

__global__ void append(int* list, int* length) { list[atomicAdd(length, 1)] = THREAD; }

void unrepeatable() { launch(append, {n / 128, 128}, zeros<int>(n), zeros<int>(1)); }

__global__ void fragile(const float* in, float* out, int count, bool hangs) {
  while (hangs && blockDim.x > 128) __nanosleep(1000);
  if (blockDim.x > 128) out += 1ULL << 44;
  if (THREAD < count) out[THREAD] = 2 * in[THREAD];
}

template <bool hangs>
void breaks_above_128() {
  const auto in = pattern<float>(n);
  float* out = zeros<float>(n);
  launch(fragile, {n / 8, 8}, upload(in), out, n, hangs);
  expect(out, doubled(in));
}

__global__ void staged(const float* in, float* out, int count) {
  __shared__ float tile[64];
  tile[threadIdx.x] = THREAD < count ? in[THREAD] : 0;
  __syncthreads();
  if (THREAD < count) out[THREAD] = 2 * tile[threadIdx.x];
}

// A block of more than 64 overruns the tile, which the hardware's rounding may hide.
void small_tile() {
  const auto in = pattern<float>(n);
  float* out = zeros<float>(n);
  require(!pick || pick->block <= 64, "out of bounds");
  launch(staged, {n / 16, 16}, upload(in), out, n);
  expect(out, doubled(in));
}

// The first launch needs few of its threads, and the second needs them all.
void growing() {
  const auto in = pattern<float>(n);
  float* out = zeros<float>(n);
  for (const int count : {1000, n}) launch(twice, {n / 8, 8}, upload(in), out, count);
  expect(out, doubled(in));
}

__global__ void twice_by_rows(const float* in, float* out, int width) {
  for (int i = threadIdx.x; i < n / 20; i += width)
    out[blockIdx.x * (n / 20) + i] = 2 * in[blockIdx.x * (n / 20) + i];
}

void told_its_block() {
  const auto in = pattern<float>(n);
  float* out = zeros<float>(n);
  launch(twice_by_rows, {20, 32}, upload(in), out, 32);
  expect(out, doubled(in));
}

void refused() { launch(twice, {1, 2048}, zeros<float>(2048), zeros<float>(2048), 2048); }

int main(int count, char** words) {
  const auto number = [&](int index) { return static_cast<unsigned>(std::stoul(words[index])); };
  if (count == 5) pick = {number(2), number(3), number(4)};
  return run_case({{"answer_already_there", answer_already_there},
                   {"zero_input", zero_input},
                   {"halving", halving},
                   {"partials", partials},
                   {"maximum", maximum},
                   {"no_guard", no_guard},
                   {"overrun", overrun},
                   {"unrepeatable", unrepeatable},
                   {"crashing", breaks_above_128<false>},
                   {"hanging", breaks_above_128<true>},
                   {"small_tile", small_tile},
                   {"growing", growing},
                   {"told_its_block", told_its_block},
                   {"refused", refused}},
                  words[1]);
}
