// The ways in which programs hold memory and launch kernels.
//   habits CASE
#include <cooperative_groups.h>

#include <thread>

#include "harness.cuh"

constexpr int n = 1 << 20;

__global__ void twice(const float* in, float* out, int count) {
  for (int i = THREAD; i < count; i += THREADS) out[i] = 2 * in[i];
}

void double_into(float* in, float* out, cudaStream_t stream = nullptr, int blocks = 2) {
  const auto values = pattern<float>(n);
  cudaMemcpyAsync(in, values.data(), n * sizeof(float), cudaMemcpyDefault, stream);
  twice<<<blocks, 64, 0, stream>>>(in, out, n);
  cudaStreamSynchronize(stream);
  expect(out, doubled(values));
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

void plain() { double_into(zeros<float>(n), zeros<float>(n)); }

void managed() {
  float* both = nullptr;
  cudaMallocManaged(&both, 2 * n * sizeof(float));
  double_into(both, both + n);
}

void pinned() {
  float* in = nullptr;
  cudaMallocHost(&in, n * sizeof(float));
  double_into(in, zeros<float>(n));
}

// The buffers are freed, in stream order, before the kernel has run.
void stream_ordered() {
  cudaStream_t stream = new_stream();
  const auto values = pattern<float>(n);
  float* out = zeros<float>(n);
  float* in = nullptr;
  cudaMallocAsync(&in, n * sizeof(float), stream);
  cudaMemcpyAsync(in, values.data(), n * sizeof(float), cudaMemcpyDefault, stream);
  twice<<<2, 64, 0, stream>>>(in, out, n);
  cudaFreeAsync(in, stream);
  expect(out, doubled(values));
}

void threads() {
  std::vector<std::jthread> running;
  for (int blocks = 1; blocks <= 3; ++blocks) {
    running.emplace_back([blocks] {
      float* in = zeros<float>(n);
      float* out = zeros<float>(n);
      for (int repeat = 0; repeat < 5; ++repeat) double_into(in, out, new_stream(), blocks);
    });
  }
}

__constant__ float factor;
__device__ float results[n];

__global__ void through_variables(const float* in) {
  for (int i = THREAD; i < n; i += THREADS) results[i] = factor * in[i];
}

void variables() {
  const float two = 2;
  cudaMemcpyToSymbol(factor, &two, sizeof(two));
  through_variables<<<2, 64>>>(upload(pattern<float>(n)));
  void* address = nullptr;
  cudaGetSymbolAddress(&address, results);
  expect(static_cast<float*>(address), doubled(pattern<float>(n)));
}

struct Job {
  int count;
  float* const* buffers;
};

__global__ void through_pointers(Job job) {
  for (int i = THREAD; i < job.count; i += THREADS) job.buffers[1][i] = 2 * job.buffers[0][i];
}

void nested_pointers() {
  const std::vector buffers{upload(pattern<float>(n)), zeros<float>(n)};
  through_pointers<<<2, 64>>>({n, upload(buffers)});
  expect(buffers[1], doubled(pattern<float>(n)));
}

__global__ void through_texture(cudaTextureObject_t in, float* out) {
  for (int i = THREAD; i < n; i += THREADS) out[i] = 2 * tex1Dfetch<float>(in, i);
}

void textured() {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {upload(pattern<float>(n)), cudaCreateChannelDesc<float>(), n * sizeof(float)};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t in = 0;
  cudaCreateTextureObject(&in, &resource, &sampling, nullptr);
  float* out = zeros<float>(n);
  through_texture<<<2, 64>>>(in, out);
  expect(out, doubled(pattern<float>(n)));
}

constexpr int array_width = 256;

cudaTextureObject_t array_texture_of(const std::vector<float>& texels) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  cudaMallocArray(&resource.res.array.array, &format, array_width, n / array_width);
  constexpr size_t pitch = array_width * sizeof(float);
  cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels.data(), pitch, pitch, n / array_width,
                      cudaMemcpyDefault);
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  return texture;
}

__global__ void through_array(float* out, cudaTextureObject_t in) {
  for (int i = THREAD; i < n; i += THREADS) out[i] = 2 * tex2D<float>(in, i % array_width, i / array_width);
}

void array_textured() {
  // So that the replay's handle is not the program's.
  array_texture_of(std::vector<float>(n));
  float* out = zeros<float>(n);
  through_array<<<2, 64>>>(out, array_texture_of(pattern<float>(n)));
  expect(out, doubled(pattern<float>(n)));
}

__global__ void by_lane(float* out, cudaTextureObject_t in) {
  out[THREAD] = tex2D<float>(in, threadIdx.x, 0);
}

// On these texels, any block gives the same results.
void flat_texture() { by_lane<<<n / 8, 8>>>(zeros<float>(n), array_texture_of(std::vector<float>(n, 1))); }

void graph() {
  float* in = upload(pattern<float>(n));
  float* out = zeros<float>(n);
  cudaStream_t stream = new_stream();
  cudaGraph_t recorded = nullptr;
  cudaGraphExec_t ready = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  twice<<<2, 64, 0, stream>>>(in, out, n);
  require(cudaStreamEndCapture(stream, &recorded) == cudaSuccess, "the graph was spoilt");
  cudaGraphInstantiate(&ready, recorded);
  for (int repeat = 0; repeat < 3; ++repeat) cudaGraphLaunch(ready, stream);
  expect(out, doubled(pattern<float>(n)));
}

__global__ void reverse_twice(const float* in, float* between, float* out) {
  for (int i = THREAD; i < n; i += THREADS) between[n - 1 - i] = 2 * in[i];
  cooperative_groups::this_grid().sync();
  for (int i = THREAD; i < n; i += THREADS) out[i] = between[n - 1 - i];
}

void cooperative() {
  float* buffers[] = {upload(pattern<float>(n)), zeros<float>(n), zeros<float>(n)};
  void* arguments[] = {&buffers[0], &buffers[1], &buffers[2]};
  cudaLaunchCooperativeKernel(reverse_twice, 2, 64, arguments);
  expect(buffers[2], doubled(pattern<float>(n)));
}

void clustered() {
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {7, 1, 1};
  const cudaLaunchConfig_t config{7, 64, 0, nullptr, &cluster, 1};
  float* out = zeros<float>(n);
  cudaLaunchKernelEx(&config, twice, upload(pattern<float>(n)), out, n);
  expect(out, doubled(pattern<float>(n)));
}

__global__ void __launch_bounds__(96) bounded(float* out) {
  for (int i = THREAD; i < n; i += THREADS) out[i] = 1;
}

void launch_bounds() { bounded<<<2, 32>>>(zeros<float>(n)); }

__device__ __noinline__ float twice_from_depth(float value, int depth) {
  volatile float frame[64];
  frame[depth % 64] = value;
  return depth == 0 ? 2 * value : twice_from_depth(frame[depth % 64], depth - 1) + 0 * frame[depth % 64];
}

__global__ void recurse(const float* in, float* out, int count) {
  for (int i = THREAD; i < count; i += THREADS) out[i] = twice_from_depth(in[i], 20);
}

// It crashes with the default stack.
void deep_stack() {
  constexpr int count = 1 << 14;
  cudaDeviceSetLimit(cudaLimitStackSize, 16384);
  float* out = zeros<float>(count);
  recurse<<<2, 64>>>(upload(pattern<float>(count)), out, count);
  expect(out, doubled(pattern<float>(count)));
}

void aborts() {
  plain();
  std::abort();
}

int main(int, char** words) {
  return run_case({{"plain", plain},
                   {"managed", managed},
                   {"pinned", pinned},
                   {"stream_ordered", stream_ordered},
                   {"threads", threads},
                   {"variables", variables},
                   {"nested_pointers", nested_pointers},
                   {"textured", textured},
                   {"array_textured", array_textured},
                   {"flat_texture", flat_texture},
                   {"graph", graph},
                   {"cooperative", cooperative},
                   {"clustered", clustered},
                   {"launch_bounds", launch_bounds},
                   {"deep_stack", deep_stack},
                   {"aborts", aborts}},
                  words[1]);
}
