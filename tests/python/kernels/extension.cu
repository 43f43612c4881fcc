#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

__global__ void doubled(const float* in, float* out, float* sum, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  out[i] = 2 * in[i];
  atomicAdd(sum, 1);
}

// Gives the doubled values, and then how many threads took part.
at::Tensor doubled_and_counted(const at::Tensor& x, int64_t n) {
  TORCH_CHECK(x.is_cuda() && x.device().type() == at::kCUDA, "x must be on the device");
  const at::cuda::OptionalCUDAGuard guard(device_of(x));
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  const at::Tensor out = at::empty({n}, x.options());
  const at::Tensor count = at::empty({1}, x.options());
  C10_CUDA_CHECK(cudaMemsetAsync(count.data_ptr(), 0, sizeof(float), stream));
  doubled<<<(n + 127) / 128, 128, 0, stream>>>(x.data_ptr<float>(), out.data_ptr<float>(),
                                               count.data_ptr<float>(), n);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return at::cat({out, count});
}

TORCH_LIBRARY(extension, library) { library.def("doubled_and_counted(Tensor x, int n) -> Tensor"); }

TORCH_LIBRARY_IMPL(extension, CUDA, library) { library.impl("doubled_and_counted", doubled_and_counted); }
