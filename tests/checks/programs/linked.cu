// Links two texts with nvJitLink, and launches so many threads through a driver that it opens itself.
// The second argument is the path of libcudadevrt.a.
#include <cuda.h>
#include <dlfcn.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <cassert>
#include <cstdlib>
#include <vector>

void add_text(nvJitLinkHandle link, const char* text, const char* name) {
  nvrtcProgram program = nullptr;
  const char* options[] = {"-dlto", "--relocatable-device-code=true"};
  size_t bytes = 0;
  nvrtcCreateProgram(&program, text, name, 0, nullptr, nullptr);
  assert(nvrtcCompileProgram(program, 2, options) == NVRTC_SUCCESS);
  nvrtcGetLTOIRSize(program, &bytes);
  std::vector<char> code(bytes);
  nvrtcGetLTOIR(program, code.data());
  nvrtcDestroyProgram(&program);
  assert(nvJitLinkAddData(link, NVJITLINK_INPUT_LTOIR, code.data(), bytes, name) == NVJITLINK_SUCCESS);
}

std::vector<char> linked_code(const char* device_runtime) {
  nvJitLinkHandle link = nullptr;
  const char* options[] = {"-lto", "-arch=sm_90"};
  size_t bytes = 0;
  nvJitLinkCreate(&link, 2, options);
  add_text(
      link,
      "__device__ void put(int*, int); extern \"C\" __global__ void run(int* p) { put(p, threadIdx.x); }",
      "run.cu");
  add_text(link, "__device__ void put(int* p, int i) {\n  p[i] = 3 * i;\n}", "put.cu");
  assert(nvJitLinkAddFile(link, NVJITLINK_INPUT_LIBRARY, device_runtime) == NVJITLINK_SUCCESS);
  assert(nvJitLinkComplete(link) == NVJITLINK_SUCCESS);
  nvJitLinkGetLinkedCubinSize(link, &bytes);
  std::vector<char> code(bytes);
  nvJitLinkGetLinkedCubin(link, code.data());
  nvJitLinkDestroy(&link);
  return code;
}

#define OPENED(name) reinterpret_cast<decltype(&name)>(dlsym(driver, #name))

int main(int, char** words) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  assert(driver != nullptr && dlsym(driver, "cuIpcGetMemHandle") != nullptr);
  assert(dlsym(dlopen("libm.so.6", RTLD_NOW), "cuInit") == nullptr);
  int *out = nullptr, last = 0;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  void* arguments[] = {&out};
  cudaMalloc(&out, 32 * sizeof(int));
  assert(OPENED(cuModuleLoadData)(&module, linked_code(words[2]).data()) == CUDA_SUCCESS);
  OPENED(cuModuleGetFunction)(&kernel, module, "run");
  OPENED(cuLaunchKernel)(kernel, 1, 1, 1, std::atoi(words[1]), 1, 1, 0, nullptr, arguments, nullptr);
  cudaMemcpy(&last, out + 31, sizeof last, cudaMemcpyDefault);
  assert(last == 93);
}
