// Three ways to waste a GPU: a branch and a loop on which a warp's lanes disagree, and too few warps.
//   warpfit check examples/divergence/before.cu [-- TASKS [WARPS-ON-AN-SM]]
#include "tasks.cuh"

template <class Work>
__global__ void answer(const Task* tasks, unsigned* answers, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    answers[i] = Work()(tasks[i]);
}

int main(int argc, char** argv) {
  const std::vector<Task> tasks = make_tasks(argc, argv);
  run<Branch>("branch", tasks, [](const Task* in, unsigned* out, int n) {
    answer<Branch><<<divide_up(n, 256), 256>>>(in, out, n);
  });
  run<Loop>("loop", tasks, [](const Task* in, unsigned* out, int n) {
    answer<Loop><<<divide_up(n, 256), 256>>>(in, out, n);
  });

  cudaDeviceProp device{};
  must(cudaGetDeviceProperties(&device, 0));
  const int threads =
      device.warpSize * argument(argc, argv, 2, 1, device.maxThreadsPerBlock / device.warpSize);
  run<Uniform>("a block on each SM", tasks, [&](const Task* in, unsigned* out, int n) {
    answer<Uniform><<<device.multiProcessorCount, threads>>>(in, out, n);
  });
}
