__global__ void scale(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

__global__ void through_tile(float* values, int n) {
  __shared__ float tile[128];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  tile[threadIdx.x] = values[i];
  values[i] = tile[threadIdx.x] + 1;
}

__global__ void per_block(int* counts) { atomicAdd(&counts[blockIdx.x], 1); }
