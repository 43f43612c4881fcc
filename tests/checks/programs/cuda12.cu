// The calls that CUDA 12 has in another form than 13.
#include <cassert>

__global__ void set(int* p) { p[threadIdx.x] = 1; }

int attribute(cudaDeviceAttr which) {
  int value = -1;
  cudaDeviceGetAttribute(&value, which, 0);
  return value;
}

int main() {
  cudaDeviceProp is;
  cudaGetDeviceProperties(&is, 0);
  assert(is.name[0] != 0 && is.maxGridSize[2] == 65535 && is.major == 9 && is.minor == 0);
  assert(is.clockRate == attribute(cudaDevAttrClockRate) && is.canMapHostMemory == 1 && is.computeMode == 0);
  assert(is.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount));
  assert(is.maxTexture1D == attribute(cudaDevAttrMaxTexture1DWidth));
  assert(is.maxTexture3D[2] == attribute(cudaDevAttrMaxTexture3DDepth) && is.unifiedAddressing == 1);
  assert(is.l2CacheSize == attribute(cudaDevAttrL2CacheSize) && is.regsPerMultiprocessor == 65536);
  assert(is.cooperativeLaunch == 1 && is.maxBlocksPerMultiProcessor == 32 && is.clusterLaunch == 1);

  int* p = nullptr;
  int version = 0;
  struct {
    cudaPointerAttributes attributes;
    int after = 7;
  } described;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusActive;
  cudaMallocManaged(&p, 32 * sizeof(int));
  assert(cudaMemPrefetchAsync(p, 128, 0) == cudaSuccess &&
         cudaMemPrefetchAsync(p, 128, cudaCpuDeviceId) == cudaSuccess);
  assert(cudaMemAdvise(p, 128, cudaMemAdviseSetReadMostly, 0) == cudaSuccess);
  assert(cudaPointerGetAttributes(&described.attributes, p) == cudaSuccess && described.after == 7);
  assert(cudaStreamGetCaptureInfo(nullptr, &status) == cudaSuccess && status == cudaStreamCaptureStatusNone);
  assert(cudaRuntimeGetVersion(&version) == cudaSuccess && version == CUDART_VERSION);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphNodeParams empty{cudaGraphNodeTypeEmpty};
  size_t count = 0;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph);
  assert(cudaGraphAddNode(&node, graph, nullptr, 0, &empty) == cudaSuccess);
  assert(cudaStreamUpdateCaptureDependencies(stream, &node, 1) == cudaSuccess);
  cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, nullptr, &count);
  assert(count == 1 && cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  set<<<1, 33>>>(p);
  cudaThreadSynchronize();
  assert(p[31] == 1);
}
