// Kernels as people write them, for the tuner's benchmark. They need no header, so that peers can compile
// them too.
#pragma once

#define THREAD_X (blockIdx.x * blockDim.x + threadIdx.x)
#define THREAD_Y (blockIdx.y * blockDim.y + threadIdx.y)
#define THREAD_Z (blockIdx.z * blockDim.z + threadIdx.z)
#define GRID_THREADS (gridDim.x * blockDim.x)

__global__ void __launch_bounds__(384, 4) strided_copy(const double* in, double* out, size_t n) {
  for (size_t i = THREAD_X; i < n; i += GRID_THREADS) out[i] = in[i];
}

__global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = THREAD_X;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void triad(const float4* a, const float4* b, float4* out, int n) {
  for (int i = THREAD_X; i < n; i += GRID_THREADS) {
    const float4 p = a[i];
    const float4 q = b[i];
    out[i] = make_float4(p.x + 3 * q.x, p.y + 3 * q.y, p.z + 3 * q.z, p.w + 3 * q.w);
  }
}

__global__ void gather(const float* table, const int* indices, float* out, int n) {
  for (int i = THREAD_X; i < n; i += GRID_THREADS) out[i] = table[indices[i]];
}

__global__ void black_scholes(const float* spot, const float* strike, const float* years, float* call,
                              int n) {
  for (int i = THREAD_X; i < n; i += GRID_THREADS) {
    const float spread = 0.3F * sqrtf(years[i] + 0.1F);
    const float d = (logf((spot[i] + 1) / (strike[i] + 1)) + 0.065F * years[i]) / spread;
    call[i] = (spot[i] + 1) * normcdff(d) - (strike[i] + 1) * expf(-0.02F * years[i]) * normcdff(d - spread);
  }
}

__global__ void stencil_2d(const float* in, float* out, int width, int height) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  const int at = y * width + x;
  out[at] = 0.2F * (in[at] + in[at - 1] + in[at + 1] + in[at - width] + in[at + width]);
}

__global__ void stencil_3d(const float* in, float* out, int side) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  const int z = THREAD_Z;
  if (min(x, min(y, z)) < 1 || max(x, max(y, z)) >= side - 1) return;
  const int at = (z * side + y) * side + x;
  out[at] = in[at - 1] + in[at + 1] + in[at - side] + in[at + side] + in[at - side * side] +
            in[at + side * side] - 6 * in[at];
}

__constant__ float blur_weights[25];

__global__ void blur(const float* in, float* out, int width, int height) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int tap = 0; tap < 25; ++tap) {
    sum += blur_weights[tap] *
           in[min(max(y + tap / 5 - 2, 0), height - 1) * width + min(max(x + tap % 5 - 2, 0), width - 1)];
  }
  out[y * width + x] = sum;
}

__global__ void to_grey(const unsigned char* rgb, unsigned char* grey, int width, int height) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x >= width || y >= height) return;
  const unsigned char* pixel = rgb + 3 * (y * width + x);
  grey[y * width + x] = (77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8;
}

__global__ void mandelbrot(int* steps, int side) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x >= side || y >= side) return;
  float re = 0;
  float im = 0;
  int step = 0;
  for (; step < 256 && re * re + im * im < 4; ++step) {
    const float next = re * re - im * im + 3.0F * x / side - 2;
    im = 2 * re * im + 3.0F * y / side - 1.5F;
    re = next;
  }
  steps[y * side + x] = step;
}

__global__ void transpose(const float* in, float* out, int side) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x < side && y < side) out[x * side + y] = in[y * side + x];
}

__global__ void tiled_transpose(const float* in, float* out, int side) {
  __shared__ float tile[32][33];
  for (int row = threadIdx.y; row < 32; row += blockDim.y) {
    tile[row][threadIdx.x] = in[(blockIdx.y * 32 + row) * side + blockIdx.x * 32 + threadIdx.x];
  }
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += blockDim.y) {
    out[(blockIdx.x * 32 + row) * side + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][row];
  }
}

__global__ void matmul(const float* a, const float* b, float* out, int side) {
  const int x = THREAD_X;
  const int y = THREAD_Y;
  if (x >= side || y >= side) return;
  float sum = 0;
  for (int k = 0; k < side; ++k) sum += a[y * side + k] * b[k * side + x];
  out[y * side + x] = sum;
}

// Right only where the block size is a power of two.
__device__ float halving_sum(float value) {
  extern __shared__ float partial[];
  __syncthreads();
  partial[threadIdx.x] = value;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  __syncthreads();
  return partial[0];
}

__global__ void reduce(const float* in, float* total, int n) {
  float sum = 0;
  for (int i = THREAD_X; i < n; i += GRID_THREADS) sum += in[i];
  sum = halving_sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

__global__ void softmax(const float* in, float* out, int columns) {
  const int row = blockIdx.x * columns;
  float sum = 0;
  for (int column = threadIdx.x; column < columns; column += blockDim.x) sum += expf(in[row + column]);
  sum = halving_sum(sum);
  for (int column = threadIdx.x; column < columns; column += blockDim.x)
    out[row + column] = expf(in[row + column]) / sum;
}

__global__ void histogram(const unsigned char* in, int* bins, int n) {
  __shared__ int own[256];
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) own[bin] = 0;
  __syncthreads();
  for (int i = THREAD_X; i < n; i += GRID_THREADS) atomicAdd(&own[in[i]], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&bins[bin], own[bin]);
}

__global__ void spmv_thread(const int* starts, const int* columns, const float* values, const float* x,
                            float* y, int rows) {
  const int row = THREAD_X;
  if (row >= rows) return;
  float sum = 0;
  for (int at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
  y[row] = sum;
}

__global__ void spmv_warp(const int* starts, const int* columns, const float* values, const float* x,
                          float* y, int rows) {
  const int row = THREAD_X / 32;
  if (row >= rows) return;
  float sum = 0;
  for (int at = starts[row] + threadIdx.x % 32; at < starts[row + 1]; at += 32)
    sum += values[at] * x[columns[at]];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) y[row] = sum;
}

__global__ void nbody(const float4* bodies, float4* pulls, int n) {
  extern __shared__ float4 tile[];
  const int i = THREAD_X;
  const float4 self = bodies[min(i, n - 1)];
  float4 pull = make_float4(0, 0, 0, 0);
  for (int first = 0; first < n; first += blockDim.x) {
    __syncthreads();
    if (first + threadIdx.x < n) tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
    for (int other = 0; other < min(blockDim.x, n - first); ++other) {
      const float3 way = make_float3(tile[other].x - self.x, tile[other].y - self.y, tile[other].z - self.z);
      const float closeness = rsqrtf(way.x * way.x + way.y * way.y + way.z * way.z + 0.01F);
      const float strength = tile[other].w * closeness * closeness * closeness;
      pull = make_float4(pull.x + strength * way.x, pull.y + strength * way.y, pull.z + strength * way.z, 0);
    }
  }
  if (i < n) pulls[i] = pull;
}
