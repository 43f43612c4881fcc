// Order between commands, and between a command and the host.
#include <unistd.h>

#include <atomic>
#include <thread>

#include "twins.cuh"

__global__ void fill(int* out, int value) { out[threadIdx.x] = value; }
__global__ void twice(const int* in, int* out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }
__global__ void fill_every_other(int* out, int first) { out[2 * threadIdx.x + first] = 1; }
__global__ void count(int* total) { atomicAdd(total, 1); }

cudaStream_t new_stream(unsigned flags = cudaStreamDefault) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, flags);
  return stream;
}

cudaEvent_t recorded(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, stream);
  return event;
}

int* pinned(size_t count) {
  int* buffer = nullptr;
  cudaMallocHost(&buffer, count * sizeof(int));
  return buffer;
}

void no_event(bool fixed) {
  int *x = filled(32, 0), *y = filled(32, 0);
  cudaStream_t one = new_stream(), other = new_stream();
  fill<<<1, 32, 0, one>>>(x, 3);  // no_event also
  if (fixed) cudaStreamWaitEvent(other, recorded(one));
  twice<<<1, 32, 0, other>>>(x, y);  // no_event finds stream-race
  expect(y + 31, 6);
}

void event_too_early(bool fixed) {
  int *x = filled(32, 0), *y = filled(32, 0);
  cudaStream_t one = new_stream(), other = new_stream();
  cudaEvent_t event = recorded(one);
  twice<<<1, 32, 0, one>>>(x, y);  // event_too_early also
  if (fixed) cudaEventRecord(event, one);
  cudaStreamWaitEvent(other, event);
  cudaMemsetAsync(x, 1, 128, other);  // event_too_early finds stream-race
}

void non_blocking(bool fixed) {
  int *x = unwritten<int>(32), *y = unwritten<int>(32);
  cudaMemset(x, 0, 128);                                                     // non_blocking also
  twice<<<1, 32, 0, new_stream(fixed ? 0 : cudaStreamNonBlocking)>>>(x, y);  // non_blocking finds stream-race
}

void staged_copy(bool fixed) {
  int *x = unwritten<int>(32), *y = unwritten<int>(32), values[32] = {};
  cudaMemcpy(x, values, 128, cudaMemcpyHostToDevice);  // staged_copy also
  if (fixed) cudaStreamSynchronize(nullptr);
  twice<<<1, 32, 0, new_stream(cudaStreamNonBlocking)>>>(x, y);  // staged_copy warns stream-race
}

void other_thread(bool fixed) {
  int *x = filled(32, 0), *y = filled(32, 0);
  std::thread([=] {
    fill<<<1, 32, 0, cudaStreamPerThread>>>(x, 3);  // other_thread also
    if (fixed) cudaStreamSynchronize(cudaStreamPerThread);
  }).join();
  twice<<<1, 32, 0, cudaStreamPerThread>>>(x, y);  // other_thread finds stream-race
}

void interleaved(bool fixed) {
  int* x = unwritten<int>(64);
  fill_every_other<<<1, 32, 0, new_stream()>>>(x, 0);              // interleaved also
  fill_every_other<<<1, 32, 0, new_stream()>>>(x, fixed ? 1 : 0);  // interleaved finds stream-race
}

void atomics(bool fixed) {
  int* total = filled(32, 0);
  count<<<1, 32, 0, new_stream()>>>(total);  // atomics also
  if (fixed) count<<<1, 32, 0, new_stream()>>>(total);
  if (!fixed) fill<<<1, 1, 0, new_stream()>>>(total, 0);  // atomics finds stream-race
  expect(total, 64);
}

void early_read(bool fixed) {
  int *x = filled(32, 5), *seen = pinned(32);
  cudaStream_t stream = new_stream();
  cudaMemcpyAsync(seen, x, 64, cudaMemcpyDeviceToHost, stream);  // early_read also
  seen[16] = 1;
  while (fixed && cudaStreamQuery(stream) != cudaSuccess) continue;
  std::printf("%d\n", seen[15]);  // early_read finds stream-race
  fill<<<1, 32>>>(x, 0);
}

void source_reused(bool fixed) {
  int *x = filled(32, 5), *source = pinned(32);
  cudaMemcpyAsync(x, source, 128, cudaMemcpyHostToDevice);  // source_reused also
  std::printf("%d\n", source[3]);
  if (fixed) cudaEventSynchronize(recorded(nullptr));
  source[3] = 1;  // source_reused finds stream-race
  fill<<<1, 32>>>(x, 0);
}

void managed_counter(bool fixed) {
  int* total = nullptr;
  cudaMallocManaged(&total, sizeof(int));
  *total = 0;
  count<<<1, 32>>>(total);  // managed_counter also
  if (fixed) cudaDeviceSynchronize();
  std::printf("%d\n", *total);  // managed_counter finds stream-race
}

void written_to_a_file(bool fixed) {
  int *x = pinned(64), ends[2];
  fill<<<1, 32>>>(x, 1);  // written_to_a_file also
  // The second half shares the page, and is the host's.
  // written_to_a_file finds stream-race
  if (pipe(ends) != 0 || write(ends[1], fixed ? x + 32 : x, 128) != 128) std::exit(1);
}

void freed_too_soon(bool fixed) {
  cudaStream_t owner = new_stream(), worker = new_stream();
  int* x = nullptr;
  cudaMallocAsync(&x, 128, owner);
  cudaStreamSynchronize(owner);
  fill<<<1, 32, 0, worker>>>(x, 1);          // freed_too_soon also
  cudaFreeAsync(x, fixed ? worker : owner);  // freed_too_soon finds stream-race
}

void not_yet_allocated(bool fixed) {
  cudaStream_t owner = new_stream();
  int* x = nullptr;
  cudaMallocAsync(&x, 128, owner);                         // not_yet_allocated also
  fill<<<1, 32, 0, fixed ? owner : new_stream()>>>(x, 1);  // not_yet_allocated finds stream-race
}

void graph_without_edge(bool fixed) {
  int *x = filled(32, 0), *y = filled(32, 0);
  cudaStream_t trunk = new_stream(), branch = new_stream();
  cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal);
  cudaStreamWaitEvent(branch, recorded(trunk));
  fill<<<1, 32, 0, trunk>>>(x, 3);  // graph_without_edge also
  if (fixed) cudaStreamWaitEvent(branch, recorded(trunk));
  twice<<<1, 32, 0, branch>>>(x, y);  // graph_without_edge finds stream-race
  cudaStreamWaitEvent(trunk, recorded(branch));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  cudaStreamEndCapture(trunk, &graph);
  cudaGraphInstantiate(&instance, graph);
  for (cudaStream_t stream : {trunk, branch}) cudaGraphLaunch(instance, stream);
  expect(y, 6);
}

__global__ void dependent(const int* in, int* out, bool waits) {
  out[threadIdx.x] = 0;
  if (waits) cudaGridDependencySynchronize();
  out[threadIdx.x] = in[threadIdx.x];
}

void dependent_launch(bool fixed) {
  int *x = filled(32, 0), *y = filled(32, 0);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 32, 0, new_stream(), &early, 1};
  fill<<<1, 32, 0, config.stream>>>(x, 3);              // dependent_launch also
  cudaLaunchKernelEx(&config, dependent, x, y, fixed);  // dependent_launch finds stream-race
  expect(y, 3);
}

void behind_a_host_function(bool fixed) {
  static std::atomic<bool> may_return = false;
  int *x = filled(32, 0), *y = filled(32, 0);
  cudaStream_t held = new_stream(), other = new_stream();
  cudaLaunchHostFunc(
      held,
      [](void*) {
        while (!may_return) std::this_thread::yield();
      },
      nullptr);
  twice<<<1, 32, 0, held>>>(x, y);  // behind_a_host_function finds stream-race
  if (cudaStreamQuery(held) != cudaErrorNotReady) std::exit(1);
  if (fixed) cudaStreamWaitEvent(other, recorded(held));
  fill<<<1, 32, 0, other>>>(x, 3);  // behind_a_host_function also
  if (!fixed) cudaStreamSynchronize(other);
  may_return = true;
  expect(y, 0);
}

void in_a_host_function(bool fixed) {
  cudaStream_t stream = new_stream();
  int* x = pinned(32);
  fill<<<1, 32, 0, stream>>>(x, 3);  // in_a_host_function also
  const auto show = [](void* data) {
    std::printf("%d\n", *static_cast<int*>(data));  // in_a_host_function finds stream-race
  };
  cudaLaunchHostFunc(fixed ? stream : new_stream(), show, x);
  cudaDeviceSynchronize();
}

void told_by_a_host_function(bool fixed) {
  static std::atomic<bool> is_done = false;
  cudaStream_t stream = new_stream();
  int* x = pinned(32);
  fill<<<1, 32, 0, stream>>>(x, 3);  // told_by_a_host_function also
  cudaLaunchHostFunc(
      fixed ? stream : new_stream(), [](void*) { is_done = true; }, nullptr);
  while (!is_done) std::this_thread::yield();
  if (*x != 3) std::exit(1);  // told_by_a_host_function finds stream-race
}

__global__ void publish(int* data, volatile int* flag) {
  *data = 7;
  __threadfence_system();
  *flag = 1;
}

void flag_not_read(bool fixed) {
  int* x = pinned(2);
  x[1] = 0;
  publish<<<1, 1>>>(x, x + 1);  // flag_not_read also
  while (fixed && static_cast<volatile int*>(x)[1] == 0) continue;
  std::printf("%d\n", x[0]);  // flag_not_read finds stream-race
}

__global__ void decide(cudaGraphConditionalHandle handle) { cudaGraphSetConditional(handle, 1); }

// The graph fills `x` if its condition is set.
void run_conditional(bool has_kernel, bool has_edge, unsigned flags) {
  int* x = filled(32, 0);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  cudaGraphConditionalHandle handle = 0;
  cudaGraphNode_t first = nullptr, second = nullptr;
  cudaStream_t stream = new_stream();
  cudaGraphCreate(&graph, 0);
  cudaGraphConditionalHandleCreate(&handle, graph, 1, flags);
  void* arguments[] = {&handle};
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(decide), 1, 1, 0, arguments};
  if (has_kernel) cudaGraphAddKernelNode(&first, graph, nullptr, 0, &launch);  // condition_without_edge also
  cudaGraphNodeParams node{cudaGraphNodeTypeConditional};
  node.conditional = {handle, cudaGraphCondTypeIf, 1};
  // condition_without_edge finds stream-race, condition_never_set finds uninitialized-read
  cudaGraphAddNode(&second, graph, &first, nullptr, has_edge ? 1 : 0, &node);
  cudaStreamBeginCaptureToGraph(stream, node.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                cudaStreamCaptureModeGlobal);
  fill<<<1, 32, 0, stream>>>(x, 5);
  cudaStreamEndCapture(stream, nullptr);
  cudaGraphInstantiate(&instance, graph);
  cudaGraphLaunch(instance, stream);
  expect(x, 5);
}

void condition_without_edge(bool fixed) { run_conditional(true, fixed, 0); }
void condition_never_set(bool fixed) {
  run_conditional(false, false, fixed ? cudaGraphCondAssignDefault : 0);
}

int main(int, char** words) {
  return run_case(words, {CASE(no_event),
                          CASE(event_too_early),
                          CASE(non_blocking),
                          CASE(staged_copy),
                          CASE(other_thread),
                          CASE(interleaved),
                          CASE(atomics),
                          CASE(early_read),
                          CASE(source_reused),
                          CASE(managed_counter),
                          CASE(written_to_a_file),
                          CASE(freed_too_soon),
                          CASE(not_yet_allocated),
                          CASE(graph_without_edge),
                          CASE(dependent_launch),
                          CASE(behind_a_host_function),
                          CASE(in_a_host_function),
                          CASE(told_by_a_host_function),
                          CASE(flag_not_read),
                          CASE(condition_without_edge),
                          CASE(condition_never_set)});
}
