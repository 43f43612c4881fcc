#include "twins.cuh"

extern "C" int cublasCreate_v2(void** handle);

__global__ void video(unsigned* data) {
  asm volatile("vmad.u32.u32.u32.po %0, %0, %0, %0;" : "+r"(data[threadIdx.x]));
}

__global__ void count(long long* out, long long n) {
  for (long long i = 0; i < n; ++i) *out = i;
}

void instruction(bool) { video<<<1, 32>>>(filled(32, 0U)); }
void library(bool) { cublasCreate_v2(nullptr); }
void call(bool) { cudaIpcGetMemHandle(nullptr, nullptr); }
void long_loop(bool) { count<<<1, 1>>>(unwritten<long long>(1), 1LL << 50); }
void no_launch(bool) {}

__global__ void late(int* out) { out[threadIdx.x] = 1; }

void at_exit(bool) {
  std::atexit([] { late<<<1, 3>>>(unwritten<int>(2)); });
  for (int run = 0; run < 3; ++run) count<<<1, 1>>>(nullptr, 1);
}

void crash(bool) {
  count<<<1, 1>>>(unwritten<long long>(1), 1);
  std::abort();
}

int main(int, char** words) {
  return run_case(words, {CASE(instruction), CASE(library), CASE(call), CASE(long_loop), CASE(no_launch),
                          CASE(crash), CASE(at_exit)});
}
