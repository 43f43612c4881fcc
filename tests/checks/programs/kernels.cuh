__global__ void scale(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

__global__ void through_tile(float* values, int n) {
  __shared__ float tile[128];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  tile[threadIdx.x] = values[i];
  values[i] = tile[threadIdx.x] + 1;
}

__global__ void per_block(int* counts) { atomicAdd(&counts[blockIdx.x], 1); }

// Smaller blocks skip items, which a flag does not show.
__global__ void by_64(const int* values, int* any) {
  if (values[blockIdx.x * 64 + threadIdx.x] > 0) atomicOr(any, 1);
}

// One block near the end writes a byte that the first wrote long before.
__global__ void late_clash(char* bytes) {
  bytes[blockIdx.x * blockDim.x + threadIdx.x] = 1;
  if (blockIdx.x == gridDim.x - 2 && threadIdx.x == 0) bytes[7] = 2;
}
