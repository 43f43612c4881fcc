// Right only where TILE is a power of two.
#define TILE 4
static_assert(TILE != 7, "not seven");
__global__ void sum(const int* in, int* total, int n) {
  __shared__ int tile[TILE];
  const int i = blockIdx.x * TILE + threadIdx.x;
  tile[threadIdx.x] = i < n ? in[i] : 0;
  for (int half = TILE / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) tile[threadIdx.x] += tile[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, tile[0]);
}
