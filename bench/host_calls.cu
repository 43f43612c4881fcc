// Times the host's calls whose costs src/model/host_costs.hpp holds. Each figure is the least of several
// turns.
#include <algorithm>
#include <chrono>
#include <cstdio>

__global__ void nothing() {}

template <class Call>
double microseconds_of(const Call& call) {
  constexpr int repeats = 200;
  double least = 1e9;
  for (int turn = 0; turn < 5; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0; done < repeats; ++done) call();
    cudaDeviceSynchronize();
    least = std::min(
        least, std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
                   repeats);
  }
  return least;
}

int main() {
  int* word = nullptr;
  cudaMalloc(&word, sizeof *word);
  int host = 0;
  const double launch = microseconds_of([] { nothing<<<1, 1>>>(); });
  const double waited = microseconds_of([] {
    nothing<<<1, 1>>>();
    cudaDeviceSynchronize();
  });
  std::printf("a wait after a launch: %.1f us\n", waited - launch);
  std::printf("a small copy to the GPU: %.1f us\n",
              microseconds_of([&] { cudaMemcpy(word, &host, sizeof host, cudaMemcpyHostToDevice); }));
  std::printf("a small copy to the host: %.1f us\n",
              microseconds_of([&] { cudaMemcpy(&host, word, sizeof host, cudaMemcpyDeviceToHost); }));
  for (const int kib : {4, 1 << 10, 2 << 10, 64 << 10}) {
    std::printf("allocating and freeing %d KiB: %.1f us\n", kib, microseconds_of([&] {
                  void* buffer = nullptr;
                  cudaMalloc(&buffer, kib << 10);
                  cudaFree(buffer);
                }));
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
