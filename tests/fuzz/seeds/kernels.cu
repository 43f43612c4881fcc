// A little of each thing that the PTX parser reads.
struct Pair {
  float* values;
  const int* indices;
};

__device__ int table[3] = {1, 2, 3};
__device__ int* entry = table + 1;

__device__ __noinline__ int depth(int n) { return n < 2 ? n : depth(n - 1) + *entry; }
__device__ int (*chosen)(int) = depth;

__global__ void __launch_bounds__(64) mixed(Pair pair, int n) {
  __shared__ float tile[64];
  int local[4] = {n, 1, 2, 3};
  tile[threadIdx.x] = pair.values[pair.indices[n]] * 0.5f;
  __syncthreads();
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 0; @p trap; }" ::"r"(n));
  atomicAdd(pair.values, __shfl_down_sync(~0U, tile[0], 1) + __popc(__ballot_sync(~0U, n > 0)));
  for (int step = 0; step < n; ++step) pair.values[step] += tile[chosen(local[step % 4])];
}
