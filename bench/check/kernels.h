// One text for CUDA and OpenCL, so that both checkers run the same kernels.
#ifdef __CUDACC__
#define KERNEL __global__
#define GLOBAL
#define SHARED __shared__
#define THREAD threadIdx.x
#define BLOCK blockIdx.x
#define BARRIER __syncthreads()
#define ATOMIC_ADD atomicAdd
#else
#define KERNEL kernel
#define GLOBAL global
#define SHARED local
#define THREAD get_local_id(0)
#define BLOCK get_group_id(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD atomic_add
#endif

#define THREADS 256
#define WIDTH 256
#define TILE 16

KERNEL void saxpy(GLOBAL const float* in, GLOBAL float* out, int n) {
  const int i = BLOCK * THREADS + THREAD;
  if (i < n) out[i] = 2 * in[i] + out[i];
}

KERNEL void stencil(GLOBAL const float* in, GLOBAL float* out, int n) {
  const int i = BLOCK * THREADS + THREAD;
  if (i >= WIDTH && i < n - WIDTH)
    out[i] = in[i] + (in[i - 1] + in[i + 1] + in[i - WIDTH] + in[i + WIDTH]) / 4;
}

KERNEL void reduce(GLOBAL const float* in, GLOBAL float* out, int n) {
  SHARED float sums[THREADS];
  const int thread = THREAD;
  const int i = BLOCK * THREADS + thread;
  sums[thread] = i < n ? in[i] : 0;
  for (int step = THREADS / 2; step > 0; step /= 2) {
    BARRIER;
    if (thread < step) sums[thread] += sums[thread + step];
  }
  if (thread == 0) out[BLOCK] = sums[0];
}

KERNEL void histogram(GLOBAL const float* in, GLOBAL float* out, int n) {
  const int i = BLOCK * THREADS + THREAD;
  if (i < n) ATOMIC_ADD((GLOBAL int*)out + (i * 7 + (int)in[i]) % 251, 1);
}

// Single bytes need the most history for their size.
KERNEL void blur_bytes(GLOBAL const float* in, GLOBAL float* out, int n) {
  GLOBAL const unsigned char* pixels = (GLOBAL const unsigned char*)in;
  const int i = BLOCK * THREADS + THREAD;
  if (i >= WIDTH && i < n - WIDTH)
    ((GLOBAL unsigned char*)out)[i] =
        (pixels[i - WIDTH] + pixels[i - 1] + pixels[i + 1] + pixels[i + WIDTH]) / 4;
}

KERNEL void gather_bytes(GLOBAL const float* in, GLOBAL float* out, int n) {
  const unsigned i = BLOCK * THREADS + THREAD;
  const unsigned scrambled = i * 2654435761U;
  ((GLOBAL unsigned char*)out)[i] = ((GLOBAL const unsigned char*)in)[(scrambled ^ scrambled >> 15) % n];
}

// The input's rows times its first WIDTH rows.
KERNEL void matmul(GLOBAL const float* in, GLOBAL float* out, int n) {
  SHARED float left[TILE][TILE];
  SHARED float right[TILE][TILE];
  const int x = THREAD % TILE;
  const int y = THREAD / TILE;
  const int row = BLOCK / (WIDTH / TILE) * TILE + y;
  const int column = BLOCK % (WIDTH / TILE) * TILE + x;
  float sum = 0;
  for (int start = 0; start < WIDTH; start += TILE) {
    left[y][x] = in[row * WIDTH + start + x];
    right[y][x] = in[(start + y) * WIDTH + column];
    BARRIER;
    for (int k = 0; k < TILE; ++k) sum += left[y][k] * right[k][x];
    BARRIER;
  }
  if (row * WIDTH + column < n) out[row * WIDTH + column] = sum;
}
