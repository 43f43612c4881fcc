// Programs that are too large to run in full on the CPU, and programs that copy too much.
#include <map>
#include <string>
#include <vector>

constexpr int items = 1 << 20;
constexpr int block = 256;

// With 2^14 rounds for each item, this keeps the CPU for about a minute.
__global__ void churn(unsigned* out, int rounds) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned value = index;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) value = value * 5 + 1;
  out[index] = value % items + 1;
}

// Reads before `in` wherever `from` is 0.
__global__ void gather(unsigned* out, const unsigned* in, const unsigned* from) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  out[index] = in[static_cast<int>(from[index]) - 1];
}

__global__ void increment(unsigned* out) { ++out[blockIdx.x * blockDim.x + threadIdx.x]; }

unsigned* zeros() {
  unsigned* buffer = nullptr;
  cudaMalloc(&buffer, items * sizeof *buffer);
  cudaMemset(buffer, 0, items * sizeof *buffer);
  return buffer;
}

unsigned read(const unsigned* at) {
  unsigned value = 0;
  cudaMemcpy(&value, at, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

int large() {
  unsigned* const from = zeros();
  churn<<<items / block, block>>>(from, 1 << 14);
  increment<<<4, block>>>(zeros());
  gather<<<items / block, block>>>(zeros(), zeros(), from);
  return 0;
}

int verified() {
  unsigned* const out = zeros();
  churn<<<items / block, block>>>(out, 1 << 14);
  return read(out + items / 2) == 0 ? 1 : 0;
}

// Without sampling, it ends after 3,000 steps.
int converging() {
  unsigned* const steps = zeros();
  while (read(steps) < 3000) increment<<<items / block, block>>>(steps);
  return 0;
}

int repeated() {
  unsigned* const steps = zeros();
  for (int step = 0; step < 120'000; ++step) increment<<<1, 32>>>(steps);
  return read(steps) == 120'000 ? 0 : 1;
}

int copies_each_step() {
  std::vector<unsigned> host(items);
  for (int step = 0; step < 8; ++step) {
    unsigned* const buffer = zeros();
    cudaMemcpy(buffer, host.data(), items * sizeof *buffer, cudaMemcpyHostToDevice);
    increment<<<items / block, block>>>(buffer);
    cudaMemcpy(host.data(), buffer, items * sizeof *buffer, cudaMemcpyDeviceToHost);
    cudaFree(buffer);
  }
  return 0;
}

// One line copies many arrays, each of them once, and another reads a few bytes in each step.
int copies_once() {
  const std::vector<std::vector<unsigned>> arrays(8, std::vector<unsigned>(items));
  for (const std::vector<unsigned>& host : arrays) {
    unsigned* const buffer = zeros();
    cudaMemcpy(buffer, host.data(), items * sizeof *buffer, cudaMemcpyHostToDevice);
    increment<<<items / block, block>>>(buffer);
    if (read(buffer) != 1) return 1;
  }
  return 0;
}

int allocates_and_waits() {
  for (int step = 0; step < 20; ++step) {
    unsigned* const buffer = zeros();
    increment<<<4, block>>>(buffer);
    cudaDeviceSynchronize();
    cudaFree(buffer);
  }
  return 0;
}

// The short kernel loses more than the long one.
int unequal() {
  increment<<<4096, 1>>>(zeros());
  churn<<<132 * 8, block>>>(zeros(), 400);
  return 0;
}

int main(int count, char** words) {
  const std::map<std::string, int (*)()> programs{{"large", large},
                                                  {"verified", verified},
                                                  {"converging", converging},
                                                  {"repeated", repeated},
                                                  {"copies-each-step", copies_each_step},
                                                  {"copies-once", copies_once},
                                                  {"allocates-and-waits", allocates_and_waits},
                                                  {"unequal", unequal}};
  return count == 2 ? programs.at(words[1])() : 2;
}
