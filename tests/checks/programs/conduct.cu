// What programs do besides launching kernels. The arguments are the case, and how many launches to make.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

__global__ void fill(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void mark(int* out, unsigned overrun) {
  if (blockIdx.x + blockIdx.y + blockIdx.z == 0) out[overrun] = 1;
}

__global__ void linger(volatile int* has_begun, long long rounds) {
  for (long long round = 0; round < rounds; ++round) *has_begun = static_cast<int>(round) | 1;
}

int* buffer(size_t count = 32) {
  int* memory = nullptr;
  cudaMalloc(&memory, count * sizeof(int));
  return memory;
}

void clean(int times = 1) {
  int* const out = buffer();
  for (int time = 0; time < times; ++time) fill<<<1, 32>>>(out);
}

void faulty() { fill<<<1, 33>>>(buffer()); }

// Returns while the second launch of a shape is running.
void start_lingering(long long rounds) {
  int* has_begun = nullptr;
  cudaMallocHost(&has_begun, sizeof(int));
  std::thread([=] {
    for (const long long own : {0LL, rounds}) linger<<<1, 1>>>(has_begun, own);
  }).detach();
  while (*static_cast<volatile int*>(has_begun) == 0) std::this_thread::yield();
}

void in_child(void (*work)()) {
  if (fork() == 0) work(), std::exit(0);
  wait(nullptr);
}

// Writes fail as on a full disk.
void limit_files(rlim_t bytes) {
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_FSIZE, &limit);
}

// Each launch has a shape of its own, and does next to nothing.
void many_shapes(int count, int first_faulty, unsigned threads = 1) {
  for (int index = 0; index < count; ++index) {
    int* const out = buffer(1);
    mark<<<1 + index / 40'000, threads, index % 40'000>>>(out, index >= first_faulty ? 1 : 0);
    cudaFree(out);
  }
}

void several_threads() {
  std::thread other([] { clean(50); });
  clean(50);
  other.join();
}

void take_all_memory() {
  while (buffer(size_t{1} << 35) != nullptr) continue;
}

void large_buffer() {
  constexpr int count = 1 << 20;
  fill<<<2, 32>>>(buffer(count));
  clean();
}

int main(int, char** words) {
  const std::string name = words[1];
  int count = words[2] == nullptr ? 0 : std::atoi(words[2]);
  if (name == "clean") clean(count);
  if (name == "crash") faulty(), clean(5), std::raise(SIGSEGV);
  if (name == "quick_exit") clean(5), _exit(0);
  if (name == "exit_meanwhile") start_lingering(1LL << 50), std::exit(0);
  if (name == "fork_first") in_child(faulty), clean();
  if (name == "fork_idle") clean(5), in_child([] {});
  if (name == "fork_late") start_lingering(1 << 18), in_child(faulty), cudaDeviceSynchronize();
  if (name == "fork_away") fork() == 0 ? (usleep(200'000), faulty()) : clean();
  if (name == "exec") faulty(), execl(words[0], words[0], "clean", "2", nullptr);
  if (name == "input" && std::scanf("%d", &count) == 1) clean(count);
  if (name == "threads") several_threads();
  if (name == "greedy") clean(), take_all_memory();
  if (name == "full_disk") faulty(), limit_files(4096), many_shapes(100, 100);
  if (name == "full_disk_in_child") in_child([] { limit_files(4096), many_shapes(100, 100); });
  if (name == "large") large_buffer();
  if (name == "large_on_full_disk") limit_files(1 << 20), large_buffer();
  if (name == "shapes") many_shapes(count, count);
  if (name == "faulty_shapes") many_shapes(count, 0);
  if (name == "last_is_faulty") many_shapes(count, count - 1);
  if (name == "refused_shapes") many_shapes(count, count, 2048);
}
