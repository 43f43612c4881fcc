// Needs -rdc=true
#include "twins.cuh"

__global__ void add(int* p, char amount) {
  p[blockIdx.x * blockDim.x + threadIdx.x] += amount;  // overrun finds out-of-bounds
}

__global__ void spawn(int* p, int blocks, int threads) {
  add<<<blocks, threads>>>(p, 2);  // large_block finds invalid-launch
  if (cudaGetLastError() != cudaSuccess) __trap();
}

void overrun(bool fixed) {
  int* p = filled(64, 1);
  spawn<<<1, 1>>>(p, fixed ? 2 : 3, 32);
  expect(p + 63, 3);
}

void large_block(bool fixed) { spawn<<<1, 1>>>(filled(2048, 1), 1, fixed ? 1024 : 2048); }

__global__ void pair(int* p, bool shares_stream) {
  cudaStream_t first, second;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  add<<<1, 8, 0, first>>>(p, 1);                           // two_streams also
  add<<<1, 8, 0, shares_stream ? first : second>>>(p, 2);  // two_streams finds stream-race
  cudaStreamDestroy(first);
  cudaStreamDestroy(second);
}

void two_streams(bool fixed) {
  int* p = filled(8, 0);
  pair<<<1, 1>>>(p, fixed);
  expect(p, 3);
}

// The threads of a block share its default stream.
__global__ void each(int* p) {
  add<<<1, 8>>>(p, 1);  // two_blocks finds stream-race, two_blocks also
}

void two_blocks(bool fixed) {
  int* p = filled(8, 0);
  each<<<fixed ? 1 : 2, fixed ? 2 : 1>>>(p);
  expect(p, 2);
}

__global__ void copy(int* to, const int* from) { *to = *from; }

__global__ void collect(int* p, int* out, bool waits) {
  p[threadIdx.x] = 5;
  __syncthreads();
  if (threadIdx.x != 0) return;
  add<<<1, 64>>>(p, 1);  // parent_reads finds stream-race
  if (!waits) *out = p[63];
  if (waits) copy<<<1, 1, 0, cudaStreamTailLaunch>>>(out, p + 63);
}

void parent_reads(bool fixed) {
  int* out = unwritten<int>(1);
  collect<<<1, 64>>>(unwritten<int>(64), out, fixed);  // parent_reads also
  expect(out, 6);
}

// A child has ended only when its own children have.
__global__ void halve(int* p, int count, int overlap) {
  if (count == 1) return void(*p += 1);
  halve<<<1, 1, 0, cudaStreamFireAndForget>>>(p, count / 2, overlap);  // halves_meet also
  // halves_meet finds stream-race
  halve<<<1, 1, 0, cudaStreamFireAndForget>>>(p + count / 2 - overlap, count / 2, overlap);
  add<<<1, count, 0, cudaStreamTailLaunch>>>(p, 1);
}

void halves_meet(bool fixed) {
  int* p = filled(16, 0);
  halve<<<1, 1>>>(p, fixed ? 16 : 2, fixed ? 0 : 1);
  expect(p + 9, 5);
}

__global__ void take(int* out, int* scratch) {
  *out = *scratch;  // no_scratch finds uninitialized-read
  cudaFree(scratch);
}

__global__ void lend(int* out, bool sets) {
  int* scratch = nullptr;
  cudaMalloc(&scratch, sizeof(int));
  if (sets) *scratch = 7;
  take<<<1, 1>>>(out, scratch);
}

void no_scratch(bool fixed) {
  int* out = unwritten<int>(1);
  lend<<<1, 1>>>(out, fixed);
  expect(out, 7);
}

__global__ void delegate(int* p) {
  add<<<1, 1>>>(p, 1);  // host_stream also
}

void host_stream(bool fixed) {
  int* p = filled(1, 0);
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, fixed ? cudaStreamDefault : cudaStreamNonBlocking);
  cudaDeviceSynchronize();
  delegate<<<1, 1>>>(p);
  add<<<1, 1, 0, stream>>>(p, 1);  // host_stream finds stream-race
  expect(p, 2);
}

int main(int, char** words) {
  return run_case(words, {CASE(overrun), CASE(large_block), CASE(two_streams), CASE(two_blocks),
                          CASE(parent_reads), CASE(halves_meet), CASE(no_scratch), CASE(host_stream)});
}
