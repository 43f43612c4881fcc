// The language and runtime features that ordinary programs use. It fails unless every result is right.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstdio>
#include <vector>

#define EXPECT(condition)                               \
  if (!(condition)) {                                   \
    std::printf("line %d: %s\n", __LINE__, #condition); \
    std::exit(1);                                       \
  }

struct Padded {
  char tag;
  double weight;
};

struct Animal {
  __device__ virtual int legs() const = 0;
};
struct Bird : Animal {
  __device__ int legs() const override { return 2; }
};
struct Cat : Animal {
  __device__ int legs() const override { return 4; }
};

__device__ int fibonacci(int n) {
  int kept[2] = {n - 1, n - 2};
  return n < 2 ? n : fibonacci(kept[0]) + fibonacci(kept[1]);
}
__device__ Padded twice(Padded value) { return {value.tag, 2 * value.weight}; }
__device__ Padded thrice(Padded value) { return {value.tag, 3 * value.weight}; }

__device__ Padded (*const scalings[2])(Padded) = {twice, thrice};
__constant__ int offsets[2];
__managed__ int visits = 5;

__global__ void calls(int* out) {
  const int i = threadIdx.x;
  const Bird bird;
  const Cat cat;
  const Animal* animal = i % 2 == 0 ? static_cast<const Animal*>(&bird) : &cat;
  int* boxed = new int(fibonacci(i % 12));
  out[i] = *boxed + 100 * animal->legs() + 1000 * static_cast<int>(scalings[i % 2]({'a', 1}).weight) +
           offsets[i % 2];
  delete boxed;
  atomicAdd(&visits, 1);
}

__global__ void mathematics(double* out, float x) {
  out[0] = sinf(1e6F * x) + powf(x, 2.5F) + erff(x);
  out[1] = exp(static_cast<double>(x)) * cos(1e10 * x);
  const __half2 pair = __hfma2(__floats2half2_rn(x, 2), __float2half2_rn(2), __float2half2_rn(1));
  out[2] =
      __low2float(pair) + __high2float(pair) + __bfloat162float(__float2bfloat16(x) * __float2bfloat16(4));
}

__global__ void groups(int* out) {
  namespace cg = cooperative_groups;
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  int value = tile.shfl(static_cast<int>(threadIdx.x), 3);
  value += static_cast<int>(cg::reduce(tile, 1.0F, cg::plus<float>{})) - 8;
  // The lanes meet by two different instructions.
  if (threadIdx.x % 2 == 0) {
    value += __shfl_xor_sync(~0U, 100, 1);
  } else {
    value += __shfl_xor_sync(~0U, 200, 1);
  }
  value += cg::tiled_partition<64>(cg::this_thread_block()).shfl(threadIdx.x == 40 ? 7000 : 0, 40);
  out[threadIdx.x] = value + 1000 * __syncthreads_count(threadIdx.x < 5);
}

// Whole tiles move through shared memory, though only a part means anything.
__global__ void ragged_tile(const Padded* in, Padded* out, int n) {
  __shared__ Padded tile[32];
  if (threadIdx.x < n) {
    tile[threadIdx.x].tag = in[threadIdx.x].tag;
    tile[threadIdx.x].weight = in[threadIdx.x].weight;
  }
  __syncthreads();
  const Padded mine = tile[threadIdx.x];
  if (threadIdx.x < n) out[threadIdx.x] = twice(mine);
}

struct alignas(16) Wide {
  unsigned long long low, high;
};

// Each thread adds to both halves at once, and one swap must fail for the high half alone.
__global__ void wide_atomics(Wide* words) {
  for (Wide seen{}, old;; seen = old) {
    old = atomicCAS(words, seen, Wide{seen.low + 1, seen.high + 2});
    if (old.low == seen.low && old.high == seen.high) break;
  }
  if (threadIdx.x != 0) return;
  atomicCAS(words + 1, Wide{5, 7}, Wide{});
  words[2] = atomicExch(words + 1, Wide{8, 9});
  asm volatile("{ .reg .b128 t; ld.relaxed.gpu.b128 t, [%0]; st.relaxed.gpu.b128 [%1], t; }" ::"l"(words + 1),
               "l"(words + 3)
               : "memory");
}

__global__ void add(int* values, size_t pitch, int amount) {
  values[blockIdx.x * pitch + threadIdx.x] += amount;
}

template <class T>
T* managed(size_t count) {
  T* buffer = nullptr;
  EXPECT(cudaMallocManaged(&buffer, count * sizeof(T)) == cudaSuccess);
  return buffer;
}

void language() {
  int* out = managed<int>(64);
  const int given[2] = {10000, 20000};
  cudaMemcpyToSymbol(offsets, given, sizeof given);
  calls<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  EXPECT(out[10] == 55 + 200 + 2000 + 10000 && out[11] == 89 + 400 + 3000 + 20000 && visits == 37);

  double* real = managed<double>(3);
  mathematics<<<1, 1>>>(real, 0.75F);
  groups<<<1, 64>>>(out);
  cudaDeviceSynchronize();
  EXPECT(std::abs(real[0] - (std::sin(750000.0) + std::pow(0.75, 2.5) + std::erf(0.75))) < 1e-6);
  EXPECT(std::abs(real[1] - std::exp(0.75) * std::cos(7.5e9)) < 1e-14 && real[2] == 10.5);
  EXPECT(out[8] == 11 + 200 + 12000 && out[31] == 27 + 100 + 12000);

  Padded* records = managed<Padded>(20);
  for (int i = 0; i < 10; ++i) records[i] = {'x', 1.0 * i};
  ragged_tile<<<1, 32>>>(records, records + 10, 10);
  cudaDeviceSynchronize();
  EXPECT(records[19].weight == 18);

  Wide* words = managed<Wide>(4);
  words[0] = {}, words[1] = {5, 6};
  wide_atomics<<<1, 64>>>(words);
  cudaDeviceSynchronize();
  EXPECT(words[0].low == 64 && words[0].high == 128 && words[2].low == 5 && words[2].high == 6);
  EXPECT(words[3].low == 8 && words[3].high == 9);
}

void pitched() {
  int* image = nullptr;
  size_t pitch = 0;
  std::vector<int> host(5 * 3, 1);
  cudaMallocPitch(&image, &pitch, 20, 3);
  cudaMemcpy2D(image, pitch, host.data(), 20, 20, 3, cudaMemcpyHostToDevice);
  add<<<3, 5>>>(image, pitch / 4, 6);
  cudaMemcpy2D(host.data(), 20, image, pitch, 20, 3, cudaMemcpyDeviceToHost);
  EXPECT(host == std::vector<int>(15, 7));
}

void captured() {
  cudaStream_t first = nullptr;
  cudaStream_t second = nullptr;
  cudaEvent_t event = nullptr;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  cudaEventCreate(&event);
  int* result = nullptr;
  cudaMallocHost(&result, sizeof(int));
  *result = 1;

  int* scratch = nullptr;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&scratch, sizeof(int), first);
  cudaMemcpyAsync(scratch, result, sizeof(int), cudaMemcpyDefault, first);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event);
  const cudaLaunchConfig_t config{1, 1, 0, second, nullptr, 0};
  cudaLaunchKernelEx(&config, add, scratch, 0, 10);
  cudaEventRecord(event, second);
  cudaStreamWaitEvent(first, event);
  cudaMemcpyAsync(result, scratch, sizeof(int), cudaMemcpyDefault, first);
  cudaFreeAsync(scratch, first);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  EXPECT(cudaStreamEndCapture(first, &graph) == cudaSuccess && *result == 1);
  cudaGraphInstantiate(&executable, graph);
  for (int run = 0; run < 3; ++run) cudaGraphLaunch(executable, first);
  cudaStreamSynchronize(first);
  EXPECT(*result == 31);
}

int main() {
  language();
  pitched();
  captured();
  EXPECT(cudaGetLastError() == cudaSuccess);
  std::puts("all right");
}
