// The calls of CUDA 12's runtime that differ from those of 13, which the shim has. The user's own toolkit
// compiles this, so it sees the structs as the program does. The linker sends each call to its __wrap_.
#include <cuda_runtime_api.h>
#include <string.h>

#undef cudaGetDeviceProperties
#undef cudaStreamGetCaptureInfo

cudaError_t cudaGetDeviceProperties(void*, int);
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t, void*, void*, void*, void*, void*, void*);
cudaError_t __real_cudaMemPrefetchAsync(const void*, size_t, struct cudaMemLocation, unsigned, cudaStream_t);
cudaError_t __real_cudaMemAdvise(const void*, size_t, enum cudaMemoryAdvise, struct cudaMemLocation);
cudaError_t __real_cudaGraphAddDependencies(cudaGraph_t, const void*, const void*, const void*, size_t);
cudaError_t __real_cudaGraphAddNode(void*, cudaGraph_t, const void*, const void*, size_t, void*);
cudaError_t __real_cudaStreamUpdateCaptureDependencies(cudaStream_t, void*, const void*, size_t, unsigned);

static int attribute(enum cudaDeviceAttr which, int device) {
  int value = 0;
  cudaDeviceGetAttribute(&value, which, device);
  return value;
}

// CUDA 13 dropped a few fields. Each run of fields between those is copied as it is.
cudaError_t cudaGetDeviceProperties_v2(struct cudaDeviceProp* is, int device) {
  union {
    struct cudaDeviceProp aligned;
    char bytes[2 * sizeof(struct cudaDeviceProp)];
  } newer;
  const cudaError_t error = cudaGetDeviceProperties(is != NULL ? &newer : NULL, device);
  if (error != cudaSuccess) return error;
  memset(is, 0, sizeof *is);
  size_t at = 0;
#define RUN(first, last)                                                                    \
  at = (at + __alignof__(is->first) - 1) / __alignof__(is->first) * __alignof__(is->first); \
  for (char* to = (char*)&is->first; to < (char*)&is->last + sizeof is->last;) *to++ = newer.bytes[at++]
  RUN(name, maxGridSize);
  RUN(totalConstMem, texturePitchAlignment);
  RUN(multiProcessorCount, multiProcessorCount);
  RUN(integrated, canMapHostMemory);
  RUN(maxTexture1D, maxTexture1DMipmap);
  RUN(maxTexture2D, maxSurfaceCubemapLayered);
  RUN(surfaceAlignment, unifiedAddressing);
  RUN(memoryBusWidth, localL1CacheSupported);
  RUN(sharedMemPerMultiprocessor, hostNativeAtomicSupported);
  RUN(pageableMemoryAccess, cooperativeLaunch);
  RUN(sharedMemPerBlockOptin, unifiedFunctionPointers);
  is->clockRate = attribute(cudaDevAttrClockRate, device);
  is->deviceOverlap = attribute(cudaDevAttrGpuOverlap, device);
  is->maxTexture1DLinear = attribute(cudaDevAttrMaxTexture1DLinearWidth, device);
  is->memoryClockRate = attribute(cudaDevAttrMemoryClockRate, device);
  is->singleToDoublePrecisionPerfRatio = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
  return cudaSuccess;
}

static struct cudaMemLocation location_of(int device) {
  return (struct cudaMemLocation){
      device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

cudaError_t __wrap_cudaMemPrefetchAsync(const void* pointer, size_t bytes, int device, cudaStream_t stream) {
  return __real_cudaMemPrefetchAsync(pointer, bytes, location_of(device), 0, stream);
}

cudaError_t cudaMemPrefetchAsync_v2(const void* pointer, size_t bytes, struct cudaMemLocation location,
                                    unsigned flags, cudaStream_t stream) {
  return __real_cudaMemPrefetchAsync(pointer, bytes, location, flags, stream);
}

cudaError_t __wrap_cudaMemAdvise(const void* pointer, size_t bytes, enum cudaMemoryAdvise advice,
                                 int device) {
  return __real_cudaMemAdvise(pointer, bytes, advice, location_of(device));
}

cudaError_t cudaMemAdvise_v2(const void* pointer, size_t bytes, enum cudaMemoryAdvise advice,
                             struct cudaMemLocation location) {
  return __real_cudaMemAdvise(pointer, bytes, advice, location);
}

cudaError_t __wrap_cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                            const cudaGraphNode_t* to, size_t count) {
  return __real_cudaGraphAddDependencies(graph, from, to, NULL, count);
}

cudaError_t __wrap_cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                    size_t count, struct cudaGraphNodeParams* given) {
  return __real_cudaGraphAddNode(node, graph, after, NULL, count, given);
}

cudaError_t __wrap_cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* nodes,
                                                       size_t count, unsigned flags) {
  return __real_cudaStreamUpdateCaptureDependencies(stream, nodes, NULL, count, flags);
}

cudaError_t __wrap_cudaStreamUpdateCaptureDependencies_ptsz(cudaStream_t stream, cudaGraphNode_t* nodes,
                                                            size_t count, unsigned flags) {
  return __wrap_cudaStreamUpdateCaptureDependencies(stream, nodes, count, flags);
}

cudaError_t __wrap_cudaRuntimeGetVersion(int* version) {
  const cudaError_t error = cudaDriverGetVersion(version);
  if (error == cudaSuccess) *version = CUDART_VERSION;
  return error;
}

cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, enum cudaStreamCaptureStatus* status,
                                        unsigned long long* id, cudaGraph_t* graph,
                                        const cudaGraphNode_t** dependencies, size_t* count) {
  return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, NULL, count);
}

cudaError_t cudaThreadSynchronize(void) { return cudaDeviceSynchronize(); }

cudaError_t cudaThreadExit(void) { return cudaDeviceReset(); }
