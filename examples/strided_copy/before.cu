// A grid-stride copy, launched with the 56 blocks that fill a Tesla M2050 (14 SMs, 4 blocks each).
//   warpfit tune examples/strided_copy/before.cu [-- ELEMENTS]
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#define NUMTHREADS 384

__global__ void __launch_bounds__(NUMTHREADS, 1536 / NUMTHREADS)
    strided_copy(const double* in, double* out, size_t n) {
  const size_t stride = size_t{gridDim.x} * blockDim.x;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n; i += stride) out[i] = in[i];
}

int main(int argc, char** argv) {
  const size_t n = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 5'638'440;
  double* in = nullptr;
  double* out = nullptr;
  if (cudaMalloc(&in, n * sizeof(double)) != cudaSuccess ||
      cudaMalloc(&out, n * sizeof(double)) != cudaSuccess) {
    std::fprintf(stderr, "cannot allocate %zu doubles twice; pass a smaller count\n", n);
    return 1;
  }
  std::vector<double> values(n);
  std::iota(values.begin(), values.end(), 1.0);
  cudaMemcpy(in, values.data(), n * sizeof(double), cudaMemcpyHostToDevice);

  strided_copy<<<56, NUMTHREADS>>>(in, out, n);

  values.assign(n, 0);
  cudaMemcpy(values.data(), out, n * sizeof(double), cudaMemcpyDeviceToHost);
  size_t wrong = 0;
  for (size_t i = 0; i < n; ++i) wrong += values[i] != i + 1.0;
  if (wrong != 0) std::fprintf(stderr, "%zu of %zu doubles are wrong\n", wrong, n);
  return cudaGetLastError() == cudaSuccess && wrong == 0 ? 0 : 1;
}
