__global__ void number(int* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = i;
}

int main() {
  constexpr int count = 100'000;
  constexpr int threads = 8;
  static int results[count];
  int* values = nullptr;
  cudaMalloc(&values, sizeof results);
  number<<<(count + threads - 1) / threads, threads>>>(values, count);
  cudaMemcpy(results, values, sizeof results, cudaMemcpyDeviceToHost);
}
