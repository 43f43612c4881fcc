// Prints what conditional nodes and captures into a graph do. graph_answers.txt is what an H100 printed.
#include "answers.cuh"

__managed__ unsigned trail;

__global__ void note(unsigned digit) { trail = 10 * trail + digit; }
__global__ void decide(cudaGraphConditionalHandle handle, const unsigned* value) {
  cudaGraphSetConditional(handle, *value);
}
__global__ void count_down(cudaGraphConditionalHandle handle, unsigned* left) {
  cudaGraphSetConditional(handle, --*left);
}

cudaStream_t stream;
unsigned* value;

template <class Work>
void capture_into(cudaGraph_t graph, const Work& work) {
  cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal);
  work();
  SHOW(cudaStreamEndCapture(stream, nullptr));
}

// Adds the node after what the stream has captured, and gives its bodies.
cudaGraph_t* add_to_capture(cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type,
                            unsigned size) {
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* last = nullptr;
  size_t count = 0;
  cudaGraphNode_t node = nullptr;
  cudaGraphNodeParams given{cudaGraphNodeTypeConditional};
  given.conditional = {handle, type, size};
  cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &last, nullptr, &count);
  std::printf("type %d of %u, after %zu\n", type, size, count);
  SHOW(cudaGraphAddNode(&node, graph, last, nullptr, count, &given));
  if (node != nullptr)
    cudaStreamUpdateCaptureDependencies(stream, &node, nullptr, 1, cudaStreamSetCaptureDependencies);
  return given.conditional.phGraph_out;
}

void run_and_destroy(cudaGraph_t graph, std::initializer_list<unsigned> values) {
  cudaGraphExec_t instance = nullptr;
  cudaGraph_t clone = nullptr;
  SHOW(cudaGraphClone(&clone, graph));
  SHOW(cudaGraphInstantiate(&instance, graph));
  for (const unsigned given : values) {
    trail = 0;
    cudaMemcpy(value, &given, sizeof given, cudaMemcpyDefault);
    cudaGraphLaunch(instance, stream);
    cudaDeviceSynchronize();
    std::printf("%u gives %u\n", given, trail);
  }
  cudaGraphExecDestroy(instance);
  SHOW(cudaGraphDestroy(graph));
}

void branch(cudaGraphConditionalNodeType type, unsigned size) {
  cudaGraph_t graph = nullptr;
  cudaGraph_t* bodies = nullptr;
  cudaGraphConditionalHandle handle = 0;
  cudaGraphCreate(&graph, 0);
  cudaGraphConditionalHandleCreate(&handle, graph);
  capture_into(graph, [&] {
    decide<<<1, 1, 0, stream>>>(handle, value);
    bodies = add_to_capture(handle, type, size);
    note<<<1, 1, 0, stream>>>(9);
  });
  if (bodies == nullptr) return;
  for (unsigned body = 0; body < size; ++body)
    capture_into(bodies[body], [&] { note<<<1, 1, 0, stream>>>(body + 1); });
  run_and_destroy(graph, {0, 1, 2, 3});
}

// The inner condition is set once for each launch, and not for each round.
void nested() {
  cudaGraph_t graph = nullptr;
  cudaGraph_t *loop = nullptr, *inner = nullptr;
  cudaGraphConditionalHandle goes_on = 0, is_first = 0;
  unsigned* zero = nullptr;
  cudaMalloc(&zero, sizeof *zero);
  cudaMemset(zero, 0, sizeof *zero);
  cudaGraphCreate(&graph, 0);
  cudaGraphConditionalHandleCreate(&goes_on, graph, 1, cudaGraphCondAssignDefault);
  capture_into(graph, [&] { loop = add_to_capture(goes_on, cudaGraphCondTypeWhile, 1); });
  cudaGraphConditionalHandleCreate(&is_first, loop[0], 1, cudaGraphCondAssignDefault);
  capture_into(loop[0], [&] {
    inner = add_to_capture(is_first, cudaGraphCondTypeIf, 2);
    decide<<<1, 1, 0, stream>>>(is_first, zero);
    count_down<<<1, 1, 0, stream>>>(goes_on, value);
  });
  for (unsigned body = 0; body < 2; ++body)
    capture_into(inner[body], [&] { note<<<1, 1, 0, stream>>>(body + 1); });
  run_and_destroy(graph, {1, 4, 2});
}

int main() {
  cudaStreamCreate(&stream);
  cudaMalloc(&value, sizeof *value);
  SHOW(cudaStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0));
  for (const unsigned size : {0, 1, 2, 3}) branch(cudaGraphCondTypeIf, size);
  branch(cudaGraphCondTypeWhile, 2);
  branch(cudaGraphCondTypeSwitch, 3);
  nested();
}
