// Programs with a slow launch that a patch can fix.
//   gains CASE
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <vector>

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

float* ramp(int count) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = 0.1F * (1 + i % 7);
  float* buffer = nullptr;
  cudaMalloc(&buffer, count * sizeof(float));
  cudaMemcpy(buffer, values.data(), count * sizeof(float), cudaMemcpyHostToDevice);
  return buffer;
}

void print_first(const float* buffer) {
  float first = 0;
  cudaMemcpy(&first, buffer, sizeof first, cudaMemcpyDeviceToHost);
  std::printf("first %g\n", first);
}

__global__ void halve(float* values, int count) {
  if (THREAD < count) values[THREAD] /= 2;
}

void shrinking() {
  float* values = ramp(1 << 17);
  int threads = 8;
  for (int count = 1 << 17; count > 0; count -= 1 << 12) halve<<<count / threads, threads>>>(values, count);
  print_first(values);
}

__global__ void sum_by_block(const float* values, float* partials, int count) {
  __shared__ float sums[256];
  float own = 0;
  for (int i = THREAD; i < count; i += gridDim.x * blockDim.x) own += values[i];
  sums[threadIdx.x] = own;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) partials[blockIdx.x] = sums[0];
}

void two_stages() {
  const int blocks = 16;
  float* partials = nullptr;
  cudaMallocManaged(&partials, blocks * sizeof(float));
  // Otherwise a page fault takes longer than the kernel.
  cudaMemset(partials, 0, blocks * sizeof(float));
  float* total = ramp(1);
  sum_by_block<<<blocks, 256>>>(ramp(1 << 20), partials, 1 << 20);
  sum_by_block<<<1, 256>>>(partials, total, blocks);
  print_first(total);
}

#define TILE 32
__global__ void scale(float* values, int count) {
  const int i = blockIdx.x * TILE + threadIdx.x;
  if (i < count) values[i] = 2 * values[i] + 1;
}

__global__ void mean_of_a_warp(float* values) {
  float sum = values[threadIdx.x];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  __syncthreads();
  if (threadIdx.x == 0) values[0] = sum / TILE;
}

void shared_constant() {
  const int count = 1 << 18;
  float* values = ramp(count);
  scale<<<count / TILE, TILE>>>(values, count);
  mean_of_a_warp<<<1, TILE>>>(values);
  print_first(values);
}

__global__ void total_of(const float* values, float* total, int count) {
  float own = 0;
  for (int i = THREAD; i < count; i += gridDim.x * blockDim.x) own += values[i];
  for (int distance = 16; distance > 0; distance /= 2) own += __shfl_down_sync(~0U, own, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(total, own);
}

void in_a_graph() {
  float* values = ramp(1 << 17);
  float* total = ramp(1);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  total_of<<<1, 64, 0, stream>>>(values, total, 1 << 17);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&ready, graph);
  for (int round = 0; round < 3; ++round) cudaGraphLaunch(ready, stream);
  print_first(total);
}

#define LAUNCH(kernel, count, ...) kernel<<<(count) / 4, 4>>>(__VA_ARGS__, count)

void in_a_macro() {
  float* values = ramp(1 << 16);
  LAUNCH(halve, 1 << 16, values);
  print_first(values);
}

// It reads its size and talks much. Its data may be another in every run.
void chatty(bool is_random) {
  int count = 0;
  if (std::scanf("%d", &count) != 1) std::exit(9);
  for (int line = 0; line < 1000; ++line) std::printf("chatter %d\n", line);
  float* values = ramp(count);
  std::vector<int> noise(count);
  if (std::FILE* source = is_random ? std::fopen("/dev/urandom", "rb") : nullptr) {
    if (std::fread(noise.data(), sizeof(int), count, source) == 0) std::exit(9);
    for (int& bits : noise) bits = 0x3f000000 | (bits & 0xffffff);
    cudaMemcpy(values, noise.data(), count * sizeof(int), cudaMemcpyHostToDevice);
  }
  halve<<<(count + 1) / 2, 2>>>(values, count);
  cudaMemcpy(noise.data(), values, count * sizeof(int), cudaMemcpyDeviceToHost);
}

void seeded_by_the_clock() {
  std::srand(std::time(nullptr));
  const int count = 1 << 16;
  std::vector<float> noise(count);
  for (float& value : noise) value = std::rand();
  float* values = ramp(count);
  cudaMemcpy(values, noise.data(), count * sizeof(float), cudaMemcpyHostToDevice);
  halve<<<(count + 1) / 2, 2>>>(values, count);
  cudaMemcpy(noise.data(), values, count * sizeof(float), cudaMemcpyDeviceToHost);
}

int main(int, char** words) {
  const std::string name = words[1];
  if (name == "shrinking") shrinking();
  if (name == "two_stages") two_stages();
  if (name == "shared_constant") shared_constant();
  if (name == "in_a_graph") in_a_graph();
  if (name == "seeded_by_the_clock") seeded_by_the_clock();
  if (name == "in_a_macro") in_a_macro();
  if (name == "chatty" || name == "random") chatty(name == "random");
}
