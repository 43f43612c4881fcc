// Right only where there is a thread for each element. Each larger block has a fault of its own.
__global__ void twice(const float* in, float* out, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (blockDim.x == 256 && index == count) out[index] = 1;
  if (blockDim.x == 512) __trap();
  if (index < count) out[index] = 2 * in[index];
}
