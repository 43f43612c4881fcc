#include "twins.cuh"

extern "C" int cufftXtExecDescriptor(int plan, void* in, void* out, int direction);
extern "C" int cusparseCreateBlockedEll(void** matrix);
extern "C" int cusparseSpMatSetValues(void* matrix, void* values);
extern "C" const int* nppGetLibVersion();
extern "C" int* nppiMalloc_32s_C3(int width, int height, int* step);
extern "C" int* nppsMalloc_32s(size_t length);
extern "C" void nppiFree(void* image);

__global__ void query(unsigned* data) {
  asm volatile("txq.width.b32 %0, [%1];" : "=r"(data[threadIdx.x]) : "l"(data));
}

__global__ void count(long long* out, long long n) {
  for (long long i = 0; i < n; ++i) *out = i;
}

void instruction(bool) { query<<<1, 32>>>(filled(32, 0U)); }
void library(bool) { cufftXtExecDescriptor(0, nullptr, nullptr, 1); }
void call(bool) { cudaIpcGetMemHandle(nullptr, nullptr); }
void long_loop(bool) { count<<<1, 1>>>(unwritten<long long>(1), 1LL << 50); }

__global__ void roomy(int* out) {
  int cells[150000];
  cells[149999] = 1;
  out[threadIdx.x] = cells[149999];
}

void large_frame(bool fixed) { roomy<<<1, fixed ? 8 : 9>>>(unwritten<int>(8)); }
void no_launch(bool) {}

__global__ void late(int* out) { out[threadIdx.x] = 1; }

__global__ void copy(unsigned* to, const unsigned* from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void scatter(unsigned* out, const unsigned* places) { out[places[threadIdx.x]] = threadIdx.x; }

// The places stay all 0 here, and would differ on a GPU.
void goes_on(bool fixed) {
  unsigned* places = unwritten<unsigned>(32);
  unsigned* copied = unwritten<unsigned>(32);
  unsigned* transformed = unwritten<unsigned>(32);
  cudaMemset(places, 0, 128);
  query<<<1, 32>>>(places);
  copy<<<1, 32>>>(copied, places);
  scatter<<<1, 32>>>(filled(32, 0U), copied);
  if (cufftXtExecDescriptor(0, places, transformed, 1) != 0) std::abort();
  copy<<<1, fixed ? 31 : 33>>>(unwritten<unsigned>(64), transformed);
  if (fixed) return;
  cudaMemset(copied, 0, 128);
  scatter<<<1, 32>>>(filled(32, 0U), copied);
}

void unknown_descriptor(bool) {
  void* matrix = nullptr;
  if (cusparseCreateBlockedEll(&matrix) != 0 || cusparseSpMatSetValues(matrix, nullptr) != 0) std::abort();
}

// A row of 50 pixels takes 600 bytes, and is padded to 1024.
void image(bool fixed) {
  int step = 0;
  int* pixels = nppiMalloc_32s_C3(50, 2, &step);
  if (*nppGetLibVersion() < 12 || step != 1024) std::abort();
  late<<<1, fixed ? 512 : 513>>>(pixels);
  late<<<1, 40>>>(nppsMalloc_32s(40));
  nppiFree(pixels);
}

void at_exit(bool) {
  std::atexit([] { late<<<1, 3>>>(unwritten<int>(2)); });
  for (int run = 0; run < 3; ++run) count<<<1, 1>>>(nullptr, 1);
}

void crash(bool) {
  count<<<1, 1>>>(unwritten<long long>(1), 1);
  std::abort();
}

int main(int, char** words) {
  return run_case(
      words, {CASE(instruction), CASE(library), CASE(call), CASE(long_loop), CASE(no_launch), CASE(crash),
              CASE(at_exit), CASE(goes_on), CASE(large_frame), CASE(unknown_descriptor), CASE(image)});
}
