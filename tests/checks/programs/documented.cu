// Holds a runtime to its documentation: the shim, and a GPU's where there is one. The argument is the
// case.
#include <atomic>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#define EXPECT(...)                                       \
  if (!(__VA_ARGS__)) {                                   \
    std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__); \
    std::exit(1);                                         \
  }

__device__ int counter = 7;
__device__ int* const counter_at = &counter;
__managed__ int shared_counter;

__global__ void count() {
  ++*counter_at;
  ++shared_counter;
}
__global__ void increment(int* value) { ++*value; }
__global__ void fails(int value) { assert(value == 0); }
__global__ void hoard(size_t bytes) { *static_cast<char*>(malloc(bytes)) = 1; }

cudaStream_t new_stream(unsigned flags = 0) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, flags);
  return stream;
}

cudaStream_t capturing(unsigned flags = 0, cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaStream_t stream = new_stream(flags);
  EXPECT(cudaStreamBeginCapture(stream, mode) == cudaSuccess);
  count<<<1, 1, 0, stream>>>();
  return stream;
}

cudaGraph_t graph = nullptr;

cudaError_t end(cudaStream_t stream) { return cudaStreamEndCapture(stream, &graph); }

cudaEvent_t recorded(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, stream);
  return event;
}

void device() {
  int value = 0;
  size_t limit = 0;
  EXPECT(cudaDeviceGetAttribute(&value, cudaDevAttrL2CacheSize, 0) == cudaSuccess && value == 50 << 20);
  EXPECT(cudaDeviceGetAttribute(&value, cudaDevAttrClockRate, 0) == cudaSuccess && value == 1'980'000);
  EXPECT(cudaDeviceGetLimit(&limit, cudaLimitDevRuntimeSyncDepth) == cudaErrorUnsupportedLimit);
  EXPECT(cudaSetDeviceFlags(0x100) == cudaErrorInvalidValue);
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  cudaStreamCreateWithPriority(&stream, 0, -100);
  EXPECT(cudaStreamGetPriority(stream, &value) == cudaSuccess && value == -5);
  EXPECT(cudaStreamCreateWithFlags(&stream, 2) == cudaErrorInvalidValue);
  EXPECT(cudaEventCreateWithFlags(&event, cudaEventInterprocess) == cudaErrorInvalidValue);
}

void memory() {
  char* plain = nullptr;
  char* managed = nullptr;
  static char host[256];
  const cudaMemLocation gpu{cudaMemLocationTypeDevice, 0};
  cudaMalloc(&plain, 256);
  EXPECT(cudaMallocManaged(&managed, 256, 0) == cudaErrorInvalidValue);
  cudaMallocManaged(&managed, 256);
  EXPECT(cudaMemPrefetchAsync(managed, 256, gpu, 0) == cudaSuccess);
  EXPECT(cudaMemPrefetchAsync(managed, 1 << 20, gpu, 0) == cudaErrorInvalidValue);
  EXPECT(cudaMemPrefetchAsync(managed, 256, {cudaMemLocationTypeDevice, 1}, 0) == cudaErrorInvalidDevice);
  EXPECT(cudaMemPrefetchAsync(plain, 256, gpu, 0) == cudaErrorInvalidValue);
  EXPECT(cudaMemAdvise(plain, 256, cudaMemAdviseSetReadMostly, gpu) == cudaErrorInvalidValue);
  EXPECT(cudaStreamAttachMemAsync(new_stream(), managed, 8) == cudaErrorInvalidValue);
  EXPECT(cudaHostGetDevicePointer(&managed, plain, 0) == cudaErrorInvalidValue);
  EXPECT(cudaHostRegister(host + 64, 64, 0) == cudaSuccess);
  EXPECT(cudaHostRegister(host, 256, 0) == cudaErrorHostMemoryAlreadyRegistered);
  EXPECT(cudaMemset2D(plain, 8, 0, 16, 2) == cudaErrorInvalidValue);
  const auto copy_box = [&](cudaPos to, cudaExtent extent) {
    const cudaMemcpy3DParms copy{nullptr,          {},     {host, 8, 8, 2},  nullptr, to,
                                 {plain, 8, 8, 2}, extent, cudaMemcpyDefault};
    return cudaMemcpy3D(&copy);
  };
  EXPECT(copy_box({}, {8, 2, 2}) == cudaSuccess);
  EXPECT(copy_box({}, {8, 3, 2}) == cudaErrorInvalidPitchValue);
  EXPECT(copy_box({}, {16, 2, 2}) == cudaErrorInvalidPitchValue);
  EXPECT(copy_box({}, {16, 1, 1}) == cudaErrorInvalidValue);
  EXPECT(copy_box({4, 0, 0}, {8, 1, 1}) == cudaErrorInvalidValue);
  EXPECT(copy_box({0, 1, 0}, {8, 2, 1}) == cudaErrorInvalidValue);
  EXPECT(copy_box({0, 0, 1}, {8, 3, 1}) == cudaErrorInvalidValue);

  cudaMemPool_t pool = nullptr;
  cudaMemPool_t current = nullptr;
  const cudaMemPoolProps properties{cudaMemAllocationTypePinned, cudaMemHandleTypeNone, gpu};
  int is_enabled = 0;
  cudaMemPoolCreate(&pool, &properties);
  cudaDeviceSetMemPool(0, pool);
  EXPECT(cudaDeviceGetMemPool(&current, 0) == cudaSuccess && current == pool);
  cudaMemPoolGetAttribute(pool, cudaMemPoolReuseAllowOpportunistic, &is_enabled);
  EXPECT(is_enabled == 1 && cudaMemPoolDestroy(pool) == cudaSuccess);
  EXPECT(cudaDeviceGetMemPool(&current, 0) == cudaSuccess &&
         cudaMemPoolDestroy(current) == cudaErrorInvalidValue);
}

void reset() {
  void* pinned = nullptr;
  void* pooled = nullptr;
  cudaStream_t stream = new_stream();
  cudaMallocHost(&pinned, 8);
  cudaMallocAsync(&pooled, 8, stream);
  cudaDeviceSetLimit(cudaLimitStackSize, 4096);
  cudaFuncSetAttribute(count, cudaFuncAttributeMaxDynamicSharedMemorySize, 100'000);
  count<<<1, 1>>>();
  EXPECT(cudaDeviceReset() == cudaSuccess);
  count<<<1, 1>>>();
  int value = 0;
  size_t limit = 0;
  cudaFuncAttributes attributes{};
  EXPECT(cudaMemcpyFromSymbol(&value, counter, sizeof value) == cudaSuccess && value == 8);
  // These two belong to the program's code, and not to the context.
  EXPECT(shared_counter == 2);
  EXPECT(cudaFuncGetAttributes(&attributes, count) == cudaSuccess &&
         attributes.maxDynamicSharedSizeBytes == 100'000);
  EXPECT(cudaFreeHost(pinned) == cudaErrorInvalidValue && cudaGetLastError() == cudaErrorInvalidValue);
  EXPECT(cudaFree(pooled) == cudaSuccess);
  EXPECT(cudaDeviceGetLimit(&limit, cudaLimitStackSize) == cudaSuccess && limit == 1024);
}

void graphs() {
  void* buffer = nullptr;
  cudaStream_t stream = capturing(cudaStreamNonBlocking, cudaStreamCaptureModeRelaxed);
  EXPECT(cudaMalloc(&buffer, 8) == cudaSuccess && cudaMemset(buffer, 0, 8) == cudaSuccess);
  EXPECT(end(stream) == cudaSuccess);
  cudaGraphNode_t foreign = nullptr;
  size_t one = 1;
  cudaGraphGetNodes(graph, &foreign, &one);
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph);

  cudaGraphNode_t first = nullptr;
  cudaGraphNode_t second = nullptr;
  cudaGraphExecUpdateResultInfo update{};
  cudaGraphCreate(&graph, 0);
  cudaGraphAddEmptyNode(&first, graph, nullptr, 0);
  cudaGraphExecUpdate(executable, graph, &update);
  EXPECT(update.result == cudaGraphExecUpdateErrorNodeTypeChanged);
  EXPECT(cudaGraphAddEmptyNode(&second, graph, &foreign, 1) == cudaErrorInvalidValue);
  EXPECT(cudaGraphAddEmptyNode(&second, graph, &first, 1) == cudaSuccess);
  EXPECT(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1) == cudaErrorInvalidValue);
}

void spoiled_captures() {
  void* buffer = nullptr;
  cudaStream_t stream = capturing();
  EXPECT(cudaMalloc(&buffer, 8) == cudaErrorStreamCaptureUnsupported);
  EXPECT(end(stream) == cudaErrorStreamCaptureInvalidated);

  stream = capturing();
  cudaStreamCaptureStatus status{};
  EXPECT(cudaStreamIsCapturing(nullptr, &status) == cudaErrorStreamCaptureImplicit);
  EXPECT(cudaMemcpyToSymbol(counter, &status, 4) == cudaErrorStreamCaptureImplicit);
  EXPECT(end(stream) == cudaErrorStreamCaptureInvalidated);

  stream = capturing();
  cudaStream_t branch = new_stream();
  cudaStreamWaitEvent(branch, recorded(stream));
  count<<<1, 1, 0, branch>>>();
  EXPECT(end(stream) == cudaErrorStreamCaptureUnjoined && graph == nullptr);

  stream = capturing();
  EXPECT(cudaEventQuery(recorded(stream)) == cudaErrorCapturedEvent);
  EXPECT(end(stream) == cudaErrorStreamCaptureInvalidated);

  stream = capturing();
  branch = capturing();
  EXPECT(cudaStreamWaitEvent(stream, recorded(branch)) == cudaErrorStreamCaptureMerge);
  EXPECT(cudaStreamWaitEvent(branch, recorded(new_stream())) == cudaErrorStreamCaptureInvalidated);
  EXPECT(end(stream) == cudaErrorStreamCaptureInvalidated &&
         end(branch) == cudaErrorStreamCaptureInvalidated);

  stream = capturing();
  EXPECT(cudaStreamWaitEvent(stream, recorded(new_stream())) == cudaErrorStreamCaptureIsolation);
  EXPECT(end(stream) == cudaErrorStreamCaptureInvalidated);

  stream = capturing();
  std::thread([&] { EXPECT(end(stream) == cudaErrorStreamCaptureWrongThread); }).join();
}

void graph_keeps_memory() {
  void* buffer = nullptr;
  cudaStream_t stream = capturing();
  cudaMallocAsync(&buffer, 8, stream);
  end(stream);
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph);
  EXPECT(cudaGraphLaunch(executable, stream) == cudaSuccess);
  std::uint64_t held = 0;
  EXPECT(cudaDeviceGraphMemTrim(0) == cudaSuccess);
  EXPECT(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &held) == cudaSuccess &&
         held >= 8);
  EXPECT(cudaGraphLaunch(executable, stream) == cudaErrorInvalidValue);
  cudaGraphExecDestroy(executable);
  cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  EXPECT(cudaGraphLaunch(executable, stream) == cudaSuccess);
}

void memory_nodes() {
  cudaMemAllocNodeParams request{};
  request.poolProps.allocType = cudaMemAllocationTypePinned;
  request.poolProps.location.type = cudaMemLocationTypeDevice;
  request.bytesize = sizeof(int);
  int value = 5;
  int result = 0;
  cudaGraphNode_t nodes[4];
  cudaGraphCreate(&graph, 0);
  EXPECT(cudaGraphAddMemAllocNode(nodes, graph, nullptr, 0, &request) == cudaSuccess);
  cudaGraphAddMemcpyNode1D(nodes + 1, graph, nodes, 1, request.dptr, &value, sizeof value, cudaMemcpyDefault);
  cudaGraphAddMemcpyNode1D(nodes + 2, graph, nodes + 1, 1, &result, request.dptr, sizeof value,
                           cudaMemcpyDefault);
  EXPECT(cudaGraphAddMemFreeNode(nodes + 3, graph, nodes + 2, 1, request.dptr) == cudaSuccess);
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph);
  for (int run = 0; run < 2; ++run) {
    ++value;
    EXPECT(cudaGraphLaunch(executable, nullptr) == cudaSuccess);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess && result == value);
  }
}

cudaGraphExec_t instantiated(cudaStream_t stream) {
  cudaGraphExec_t executable = nullptr;
  EXPECT(end(stream) == cudaSuccess && cudaGraphInstantiate(&executable, graph) == cudaSuccess);
  return executable;
}

// One graph allocates. A call frees that, and then a second graph does, which is captured while it is free.
void graph_memory_lives_again(const std::string& fault) {
  int* buffer = nullptr;
  cudaStream_t stream = capturing();
  cudaMallocAsync(&buffer, sizeof(int), stream);
  const cudaGraphExec_t allocating = instantiated(stream);
  EXPECT(cudaGraphLaunch(allocating, nullptr) == cudaSuccess);
  EXPECT(cudaFreeAsync(buffer, nullptr) == cudaSuccess);

  stream = capturing();
  EXPECT(cudaMemsetAsync(buffer, 0, sizeof(int), stream) == cudaSuccess);
  increment<<<1, 1, 0, stream>>>(buffer);
  EXPECT(cudaFreeAsync(buffer, stream) == cudaSuccess);
  const cudaGraphExec_t freeing = instantiated(stream);
  for (int run = 0; run < 2; ++run) {
    EXPECT(cudaGraphLaunch(allocating, nullptr) == cudaSuccess);
    EXPECT(cudaGraphLaunch(freeing, nullptr) == cudaSuccess);
  }
  if (fault == "stale") cudaGraphLaunch(allocating, nullptr);
  if (fault == "stale" || fault == "freed") increment<<<1, 1>>>(buffer);
  EXPECT(cudaDeviceSynchronize() == cudaSuccess || fault != "graph_memory");
}

void wrong_graph_frees() {
  void* buffer = nullptr;
  cudaGraphNode_t node = nullptr;
  void* unpooled = nullptr;
  cudaMalloc(&unpooled, 8);
  cudaMallocAsync(&buffer, 8, nullptr);
  cudaGraphCreate(&graph, 0);
  EXPECT(cudaGraphAddMemFreeNode(&node, graph, nullptr, 0, buffer) == cudaErrorInvalidValue);

  cudaStream_t stream = capturing();
  for (void* other : {unpooled, buffer}) EXPECT(cudaFreeAsync(other, stream) == cudaErrorInvalidValue);
  cudaMallocAsync(&buffer, 8, stream);
  cudaGraphLaunch(instantiated(stream), nullptr);
  stream = capturing();
  cudaFreeAsync(buffer, stream);
  const cudaGraphExec_t freeing = instantiated(stream);
  for (int run = 0; run < 2; ++run) cudaGraphLaunch(freeing, nullptr);
}

void null_stream_captured() {
  EXPECT(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal) == cudaSuccess);
  count<<<1, 1>>>();
  EXPECT(end(cudaStreamPerThread) == cudaSuccess && shared_counter == 0);
}

void after_failure() {
  static std::atomic<cudaError_t> told = cudaSuccess;
  fails<<<1, 1>>>(1);
  cudaStreamAddCallback(
      nullptr, [](cudaStream_t, cudaError_t error, void*) { told = error; }, nullptr, 0);
  EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
  // The failure ends that wait before the callback has run.
  for (int tries = 0; tries < 500 && told == cudaSuccess; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT(told == cudaErrorAssert && cudaDeviceReset() == cudaSuccess);
  EXPECT(cudaDeviceSynchronize() == cudaErrorDevicesUnavailable);
}

void wrong_streams() {
  cudaStream_t stream = new_stream();
  cudaStreamDestroy(stream);
  count<<<1, 1, 0, stream>>>();
  capturing();
  count<<<1, 1>>>();
}

void faulty_copies() {
  char* buffer = nullptr;
  char host[64];
  cudaMalloc(&buffer, 32);
  for (const size_t bytes : {32, 64}) cudaMemcpy(host, buffer, bytes, cudaMemcpyDeviceToHost);
  cudaMemcpy(buffer + 4, buffer, 16, cudaMemcpyDeviceToDevice);
}

int main(int, char** words) {
  const std::string name = words[1];
  if (name == "plain") device(), memory(), graphs(), memory_nodes(), reset();
  if (name == "graph_memory" || name == "stale" || name == "freed") graph_memory_lives_again(name);
  if (name == "wrong_graph_frees") wrong_graph_frees();
  if (name == "spoiled_captures") spoiled_captures();
  if (name == "graph_keeps_memory") graph_keeps_memory();
  if (name == "null_stream_captured") null_stream_captured();
  if (name == "after_failure") after_failure();
  if (name == "wrong_streams") wrong_streams();
  if (name == "faulty_copies") faulty_copies();
  if (name == "larger_heap") cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20);
  if (name == "heap" || name == "larger_heap") hoard<<<1, 4>>>(4 << 20);
  if (name == "cooperative") cudaLaunchCooperativeKernel(count, 1, 1, nullptr);
  if (name == "null_stream_captured") count<<<1, 1>>>();
}
