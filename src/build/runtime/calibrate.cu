// The microbenchmarks of `warpfit calibrate`. Each loads one resource, and the result is one JSON object.
// An argument divides every size, for a quick trial whose figures mean nothing.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr int threads = 256;
constexpr int line_words = 32;

__device__ unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ unsigned scramble(unsigned value) {
  value = (value ^ value >> 16) * 0x45d9f3b;
  value = (value ^ value >> 16) * 0x45d9f3b;
  return value ^ value >> 16;
}

__global__ void nothing() {}

__global__ void fill(unsigned* words) { words[thread_number()] = scramble(thread_number()) | 1; }

template <class T>
__global__ void multiply(T* results, T factor, int rounds, long long* cycles) {
  constexpr int chains = 8;
  const long long start = clock64();
  T values[chains];
  for (int chain = 0; chain < chains; ++chain) values[chain] = threadIdx.x + chain;
#pragma unroll 16
  for (int round = 0; round < rounds; ++round) {
    for (T& value : values) value = fma(value, factor, factor);
  }
  T sum = 0;
  for (const T value : values) sum += value;
  results[thread_number()] = sum;
  if (thread_number() == 0) *cycles = clock64() - start;
}

__global__ void copy(const uint4* from, uint4* to, unsigned count) {
  for (unsigned index = thread_number(); index < count; index += gridDim.x * blockDim.x)
    to[index] = from[index];
}

__global__ void copy_word(const unsigned* from, unsigned* to) { to[thread_number()] = from[thread_number()]; }

__global__ void reread(const uint4* from, unsigned count, int rounds, unsigned* to) {
  unsigned sum = 0;
#pragma unroll 4
  for (int round = 0; round < rounds; ++round) {
    const uint4 value = __ldcg(from + (thread_number() + round * gridDim.x * blockDim.x) % count);
    sum += value.x ^ value.y ^ value.z ^ value.w;
  }
  to[thread_number()] = sum;
}

// Each address depends on the load before it: a word is odd, which the compiler cannot know.
__global__ void chase(const unsigned* words, int steps, unsigned* to) {
  unsigned line = blockIdx.x * steps;
  for (int step = 0; step < steps; ++step) line += __ldcg(words + line * line_words + threadIdx.x) & 1;
  to[thread_number()] = line;
}

__global__ void gather(const unsigned* words, unsigned count, unsigned* to) {
  to[thread_number()] = words[scramble(thread_number()) % count];
}

__global__ void write_lines(unsigned* words, unsigned lines) {
  const unsigned line = thread_number() % lines;
  __stcg(words + line * line_words + thread_number() / lines % line_words, line);
}

__global__ void contend(float* total) {
  if (threadIdx.x == 0) atomicAdd(total, 1);
}

void require(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

template <class T>
T* allocate(size_t count) {
  T* values = nullptr;
  require(cudaMalloc(&values, count * sizeof(T)));
  require(cudaMemset(values, 0, count * sizeof(T)));
  return values;
}

class Stopwatch {
 public:
  Stopwatch(size_t flush_bytes, int runs)
      : flush_(allocate<char>(flush_bytes)), flush_bytes_(flush_bytes), runs_(runs) {
    require(cudaEventCreate(&start_));
    require(cudaEventCreate(&end_));
    launch_ns_ = ns([] { nothing<<<1, 1>>>(); });
  }

  // The median, less the cost of a launch. Flushing also keeps the GPU busy until the launch is queued.
  template <class Launch>
  double ns(const Launch& launch, bool is_warm = false) const {
    std::vector<float> times(runs_);
    for (float& milliseconds : times) {
      require(cudaMemsetAsync(flush_, 1, flush_bytes_));
      if (is_warm) launch();
      require(cudaEventRecord(start_));
      launch();
      require(cudaEventRecord(end_));
      require(cudaEventSynchronize(end_));
      require(cudaGetLastError());
      require(cudaEventElapsedTime(&milliseconds, start_, end_));
    }
    std::sort(times.begin(), times.end());
    return std::max(1.0, 1e6 * times[times.size() / 2] - launch_ns_);
  }

  double launch_ns() const { return launch_ns_; }

 private:
  char* flush_;
  size_t flush_bytes_;
  int runs_;
  cudaEvent_t start_{};
  cudaEvent_t end_{};
  double launch_ns_ = 0;
};

void print(const char* name, double value, int digits = 4) {
  static const char* separator = "{";
  std::printf("%s\"%s\": %.*g", separator, name, digits, value);
  separator = ", ";
}

struct Bench {
  unsigned divisor;
  unsigned sms;
  unsigned wave;      // of blocks of `threads`
  unsigned l2_words;  // that stay in L2
  unsigned words;     // far more
  unsigned* in;
  unsigned* out;
  Stopwatch watch;

  void issue() const {
    const int rounds = 16384 / divisor;
    long long* const counter = allocate<long long>(1);
    const double alone =
        watch.ns([&] { multiply<<<1, 32>>>(reinterpret_cast<float*>(out), 0.5F, 8 * rounds, counter); });
    long long cycles = 0;
    require(cudaMemcpy(&cycles, counter, sizeof cycles, cudaMemcpyDeviceToHost));
    const double ghz = std::max<long long>(cycles, 1) / alone;
    const double warp_instructions = 8.0 * rounds * wave / sms * threads / 32;
    print("clock_ghz", ghz);
    // Some SMs issue more than their float units take, so only the rate of doubles is measured.
    print("double_warps_per_sm_cycle", warp_instructions / ghz / watch.ns([&] {
      multiply<<<wave, threads>>>(reinterpret_cast<double*>(out), 0.5, rounds, counter);
    }));
  }

  void bandwidth() const {
    const unsigned count = words / 4;
    const auto* const from = reinterpret_cast<const uint4*>(in);
    const auto copy_with = [&](unsigned blocks) {
      return watch.ns([&] { copy<<<blocks, threads>>>(from, reinterpret_cast<uint4*>(out), count); });
    };
    const double in_order = copy_with(count / threads);
    print("dram_gb_per_second", 8.0 * words / in_order);
    print("drift", std::max(0.0, copy_with(wave) / in_order - 1));
    const int rounds = std::max(512 / divisor, 1U);
    print("l2_gb_per_second",
          16.0 * rounds * wave * threads /
              watch.ns([&] { reread<<<wave, threads>>>(from, l2_words / 4, rounds, out); }, true));
    const unsigned reads = words / 16;
    print("scattered_read_ns",
          watch.ns([&] { gather<<<reads / threads, threads>>>(in, words, out); }) / reads);
    print("written_line_ns",
          watch.ns([&] { write_lines<<<reads / threads, threads>>>(out, l2_words / line_words); }, true) /
              reads);
  }

  void latency() const {
    const int steps = std::max(l2_words / line_words / sms, 1U);
    const auto walk = [&] { chase<<<sms, 32>>>(in, steps, out); };
    const double dram = watch.ns(walk) / steps;
    print("dram_latency_ns", dram);
    print("l2_latency_ns", watch.ns(walk, true) / steps);

    // With shared memory that lets one block at a time on an SM, each adds its turnover to one wait.
    int most_shared = 0;
    require(cudaDeviceGetAttribute(&most_shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
    require(cudaFuncSetAttribute(copy_word, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared));
    const unsigned waves = std::max(std::min(512 / divisor, words / 1024 / sms), 1U);
    const auto turnover = [&](int block) {
      return watch.ns([&] { copy_word<<<waves * sms, block, most_shared>>>(in, out); }) / waves - dram;
    };
    const double one_warp = turnover(32);
    const double a_warp = std::max(0.0, (turnover(1024) - one_warp) / 31);
    print("block_turnover_ns", std::max(0.0, one_warp - a_warp));
    print("warp_turnover_ns", a_warp);
  }

  void starts() const {
    const unsigned blocks = (1 << 20) / divisor;
    print("block_start_ns", watch.ns([&] { nothing<<<blocks, 64>>>(); }) / blocks);
    float* const total = allocate<float>(1);
    print("contended_atomic_ns", watch.ns([&] { contend<<<blocks, 32>>>(total); }) / blocks);
    print("launch_microseconds", watch.launch_ns() / 1e3);
  }
};

}  // namespace

int main(int count, char** arguments) {
  const unsigned divisor = count > 1 ? std::clamp(std::atoi(arguments[1]), 1, 1024) : 1;
  cudaDeviceProp gpu{};
  require(cudaGetDeviceProperties(&gpu, 0));
  const unsigned sms = gpu.multiProcessorCount;
  const unsigned wave = sms * gpu.maxThreadsPerMultiProcessor / threads;
  const unsigned words = (1U << 28) / divisor;
  const unsigned l2_words = std::max(gpu.l2CacheSize / 16 / divisor / threads, 1U) * threads;
  const size_t room = std::max<size_t>(words, size_t{2} * wave * threads);
  const Bench bench{divisor,
                    sms,
                    wave,
                    l2_words,
                    words,
                    allocate<unsigned>(room),
                    allocate<unsigned>(room),
                    Stopwatch(size_t{3} * gpu.l2CacheSize / divisor, divisor == 1 ? 9 : 1)};
  fill<<<words / threads, threads>>>(bench.in);
  print("l2_bytes", gpu.l2CacheSize, 10);
  bench.issue();
  bench.bandwidth();
  bench.latency();
  bench.starts();
  std::puts("}");
}
